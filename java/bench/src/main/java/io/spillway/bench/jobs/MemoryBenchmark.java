package io.spillway.bench.jobs;

import static io.spillway.bench.harness.MarkdownTable.ratio;
import static io.spillway.bench.jobs.Contenders.FLINK;
import static io.spillway.bench.jobs.Contenders.SPILLWAY;
import static java.util.Objects.requireNonNull;

import io.spillway.bench.harness.BarPlot;
import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.harness.Turns;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;

/** Measures the resident size of real TaskManagers as their shuffle grows. Linux only. */
public final class MemoryBenchmark {
    private static final Flag SIZES =
            new Flag("mib", "1024,10240", "the shuffles' sizes before compression, smallest first");
    private static final Flag TURNS =
            new Flag("turns", "1", "measured runs of each size on each shuffle");
    private static final Flag LAUNCHER =
            new Flag(
                    "launcher",
                    "",
                    "a command that becomes each TaskManager, such as 'systemd-run --user --scope -p MemoryMax=1728M' for a memory limit");

    private static final Path DIRECTORY = Reports.DIRECTORY.resolve("clusters");
    private static final int PARALLELISM = 32;
    private static final int WARM_UP_MIB = 256;

    /** The rows repeat, but too far apart for either shuffle's compression to notice. */
    private static final double SCALE = 0.05;

    private record Run(double seconds, double peakMebibytes) implements Turns.Timed {}

    private record Contender(StandaloneCluster cluster, FlinkProcess first, FlinkProcess second) {}

    private MemoryBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        Flags flags = new Flags("bench-memory", arguments, SIZES, TURNS, LAUNCHER);
        // From lib/, the table that the warm-up generates stays for the measured jobs.
        Settings common = flags.settings().with("classloader.resolve-order", "parent-first");
        NodeSpec flink = NodeSpec.STOCK.with(common).withJars(StandaloneCluster.jobJars());
        NodeSpec spillway = NodeSpec.spillway().with(common).withJars(StandaloneCluster.jobJars());
        List<String> launcher =
                Stream.of(flags.text(LAUNCHER).split(" ", -1))
                        .filter(word -> !word.isEmpty())
                        .toList();

        System.out.println("Starting and warming up two clusters");
        try (StandaloneCluster flinkCluster = new StandaloneCluster(DIRECTORY, flink);
                StandaloneCluster spillwayCluster = new StandaloneCluster(DIRECTORY, spillway)) {
            measure(
                    flags,
                    Map.of(
                            FLINK,
                            warmUp(flinkCluster, flink.launchedBy(launcher)),
                            SPILLWAY,
                            warmUp(spillwayCluster, spillway.launchedBy(launcher))));
        }
    }

    private static Contender warmUp(StandaloneCluster cluster, NodeSpec taskManager)
            throws Exception {
        Contender contender =
                new Contender(
                        cluster,
                        cluster.addTaskManager(taskManager),
                        cluster.addTaskManager(taskManager));
        cluster.awaitRegistered(contender.first(), contender.second());
        run("The warm-up", contender, WARM_UP_MIB);
        return contender;
    }

    private static void measure(Flags flags, Map<String, Contender> contenders) throws Exception {
        MarkdownTable table =
                new MarkdownTable(
                        "MiB",
                        "shuffle",
                        "peak resident MiB",
                        "against Flink",
                        "seconds",
                        "against the smallest");
        Map<String, Map<String, Spread>> bars = new LinkedHashMap<>();
        Map<String, Double> smallestSeconds = new LinkedHashMap<>();
        for (int mebibytes : flags.integers(SIZES)) {
            var runs =
                    Turns.take(
                            mebibytes + " MiB",
                            List.of(FLINK, SPILLWAY),
                            flags.integer(TURNS),
                            name -> run(name, requireNonNull(contenders.get(name)), mebibytes));
            Map<String, Spread> peaks = new LinkedHashMap<>();
            runs.forEach((name, turns) -> peaks.put(name, Spread.of(turns, Run::peakMebibytes)));
            runs.forEach(
                    (name, turns) -> {
                        double peak = requireNonNull(peaks.get(name)).most();
                        Spread seconds = Spread.of(turns, Run::seconds);
                        table.add(
                                Integer.toString(mebibytes),
                                name,
                                MarkdownTable.number(peak, 0),
                                ratio(peak, requireNonNull(peaks.get(FLINK)).most()),
                                seconds.format(1),
                                ratio(
                                        seconds.median(),
                                        smallestSeconds.computeIfAbsent(
                                                name, first -> seconds.median())));
                    });
            bars.put(mebibytes + " MiB", peaks);
        }
        String launcher =
                flags.text(LAUNCHER).isEmpty() ? "" : " Started by `" + flags.text(LAUNCHER) + "`.";
        String conditions =
                String.format(
                        "One shuffle of lineitem rows at parallelism %d, on two TaskManager processes with Flink's default memory settings.%s The peak is the higher of the two, since their start.%n%n",
                        PARALLELISM, launcher);
        Reports.write(
                "memory",
                DIRECTORY,
                conditions + table.render(),
                BarPlot.render(
                        "A TaskManager's peak resident MiB, by the size of the shuffle", 0, bars));
    }

    private static Run run(String name, Contender contender, int mebibytes) throws Exception {
        RepartitionJob job = RepartitionJob.ofBytes(SCALE, (long) mebibytes << 20, 1, PARALLELISM);
        var environment = contender.cluster().environment(Settings.DEFAULTS);
        job.plan(environment);
        JobExecutionResult result = environment.execute();
        Reports.requireSame(job.expected(), Tally.of(result), name);
        Await.until(
                "the job's files are deleted", () -> contender.cluster().files().all().isEmpty());
        long peak =
                Math.max(
                        contender.first().peakResidentBytes(),
                        contender.second().peakResidentBytes());
        return new Run(result.getNetRuntime() / 1000.0, peak / Reports.MIB);
    }
}
