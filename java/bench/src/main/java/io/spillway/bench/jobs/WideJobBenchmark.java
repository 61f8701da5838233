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
import io.spillway.testkit.cluster.Manual;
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
import org.apache.flink.api.common.JobExecutionResult;

/** Times a whole job that repartitions between hundreds of tasks, on clusters of real processes. */
public final class WideJobBenchmark {
    private static final Flag TASKS = new Flag("tasks", "200", "on each side of the exchange");
    private static final Flag SIZES =
            new Flag("kib", "256,4096", "what each producer writes, before compression");
    private static final Flag TURNS = new Flag("turns", "5", "measured jobs on each shuffle");
    private static final Flag WARM_UPS = new Flag("warm-ups", "3", "jobs before those");

    private static final Path DIRECTORY = Reports.DIRECTORY.resolve("clusters");
    private static final List<String> NAMES = List.of(FLINK, SPILLWAY);
    private static final double TARGET = 1.5;

    /** The rows repeat, but too far apart for either shuffle's compression to notice. */
    private static final double SCALE = 0.05;

    private record Run(double seconds) implements Turns.Timed {}

    private WideJobBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        Flags flags = new Flags("bench-wide-job", arguments, TASKS, SIZES, TURNS, WARM_UPS);
        // From lib/, the table that the warm-up generates stays for the measured jobs.
        Settings common = flags.settings().with("classloader.resolve-order", "parent-first");
        NodeSpec flink = NodeSpec.STOCK.with(common).withJars(StandaloneCluster.jobJars());
        NodeSpec spillway =
                NodeSpec.spillway()
                        .with(Manual.install())
                        .with(common)
                        .withJars(StandaloneCluster.jobJars());

        System.out.println("Starting two clusters");
        try (StandaloneCluster flinkCluster = new StandaloneCluster(DIRECTORY, flink);
                StandaloneCluster spillwayCluster = new StandaloneCluster(DIRECTORY, spillway)) {
            addTaskManagers(flinkCluster, flink);
            addTaskManagers(spillwayCluster, spillway);
            measure(flags, Map.of(FLINK, flinkCluster, SPILLWAY, spillwayCluster));
        }
    }

    private static void addTaskManagers(StandaloneCluster cluster, NodeSpec spec) throws Exception {
        cluster.awaitRegistered(cluster.addTaskManager(spec), cluster.addTaskManager(spec));
    }

    private static void measure(Flags flags, Map<String, StandaloneCluster> clusters)
            throws Exception {
        MarkdownTable table =
                new MarkdownTable(
                        "KiB from each producer",
                        "Flink s",
                        "Spillway s",
                        "speed",
                        "target",
                        "met");
        Map<String, Map<String, Spread>> bars = new LinkedHashMap<>();
        int tasks = flags.integer(TASKS);
        for (int kib : flags.integers(SIZES)) {
            RepartitionJob job = RepartitionJob.ofBytes(SCALE, 1024L * kib * tasks, 1, tasks);
            Tally expected = job.expected();
            Turns.Trial<Run> trial =
                    name -> run(job, expected, name, requireNonNull(clusters.get(name)));
            Turns.take("warm-up", NAMES, flags.integer(WARM_UPS), trial);
            Map<String, Spread> seconds = new LinkedHashMap<>();
            Turns.take(kib + " KiB", NAMES, flags.integer(TURNS), trial)
                    .forEach((name, runs) -> seconds.put(name, Spread.of(runs, Run::seconds)));
            Spread flink = requireNonNull(seconds.get(FLINK));
            Spread spillway = requireNonNull(seconds.get(SPILLWAY));
            table.add(
                    Integer.toString(kib),
                    flink.format(2),
                    spillway.format(2),
                    ratio(flink.median(), spillway.median()),
                    "≥ " + ratio(TARGET, 1),
                    flink.median() >= TARGET * spillway.median() ? "yes" : "**no**");
            bars.put(kib + " KiB", seconds);
        }
        String conditions =
                String.format(
                        "A job that repartitions lineitem rows between %d and %d tasks, on a JobManager and two TaskManager processes of %d slots, with Flink's default memory settings. The time is the job's own, from its submission.%n%n",
                        tasks, tasks, StandaloneCluster.SLOTS_PER_TASK_MANAGER);
        Reports.write(
                "wide-job",
                DIRECTORY,
                conditions + table.render(),
                BarPlot.render("A job's seconds, by what each producer writes", 1, bars));
    }

    private static Run run(
            RepartitionJob job, Tally expected, String name, StandaloneCluster cluster)
            throws Exception {
        var environment = cluster.environment(Settings.DEFAULTS);
        job.plan(environment);
        JobExecutionResult result = environment.execute();
        Reports.requireSame(expected, Tally.of(result), name);
        Await.until("the job's files are deleted", () -> cluster.files().all().isEmpty());
        return new Run(result.getNetRuntime() / 1000.0);
    }
}
