package io.spillway.bench.jobs;

import static io.spillway.bench.harness.MarkdownTable.ratio;
import static io.spillway.bench.jobs.Contenders.FLINK;
import static java.util.Objects.requireNonNull;

import io.spillway.bench.harness.BarPlot;
import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.harness.Turns;
import io.spillway.bench.spi.Cost;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.TaskManagerLoss;
import io.spillway.testkit.remote.RemoteStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;

/** Times jobs whose partitions have a remote copy: a healthy one, and one that loses a host. */
public final class RemoteBenchmark {
    private static final Flag MIB =
            new Flag("mib", "1024", "the size of each shuffle, before compression");
    private static final Flag TASKS = new Flag("tasks", "16", "in each stage, 8 or more");
    private static final Flag TURNS = new Flag("turns", "3", "measured runs of each contender");
    private static final Flag WARM_UPS = new Flag("warm-ups", "2", "runs before those");
    private static final Flag STORES =
            new Flag("stores", "file", "of file and s3, which needs S3=yes");
    private static final Flag HEALTHY_ONLY =
            Flag.toggle("healthy-only", "leave out the job that loses a TaskManager");

    private static final String NO_COPY = "Spillway, no copy";
    private static final String NOT_ENCRYPTED = ", not encrypted";
    private static final String LOCAL_COPY = nameOf("file");
    private static final double HEALTHY_TARGET = 1.5;
    private static final double LOSS_TARGET = 2;

    /** The rows repeat, but too far apart for either shuffle's compression to notice. */
    private static final double SCALE = 0.25;

    /** The count is of bytes read from copies in a healthy job, and else of tasks redone. */
    private record Run(double seconds, double cpuSeconds, long count) implements Turns.Timed {}

    private final Flags flags;
    private final Contenders contenders;
    private final Path scratch;
    private final Map<String, RemoteStore> stores = new LinkedHashMap<>();
    private final Map<String, Map<String, Spread>> bars = new LinkedHashMap<>();

    private RemoteBenchmark(Flags flags, Contenders contenders, Path scratch) {
        this.flags = flags;
        this.contenders = contenders;
        this.scratch = scratch;
    }

    public static void main(String[] arguments) throws Exception {
        Flags flags =
                new Flags(
                        "bench-remote",
                        arguments,
                        MIB,
                        TASKS,
                        TURNS,
                        WARM_UPS,
                        STORES,
                        HEALTHY_ONLY);
        Path scratch = Files.createTempDirectory("spillway-bench-");
        Contenders contenders = new Contenders(flags.settings());
        var benchmark = new RemoteBenchmark(flags, contenders, scratch);
        try (contenders) {
            benchmark.start();
            benchmark.measure();
        } finally {
            IOUtils.closeAll(Set.copyOf(benchmark.stores.values()));
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }

    private static String nameOf(String store) {
        return "Spillway, " + store + "://";
    }

    private void start() throws Exception {
        contenders.start(FLINK, Settings.DEFAULTS);
        contenders.start(NO_COPY, Manual.install());
        for (String kind : flags.texts(STORES)) {
            RemoteStore store = RemoteStore.start(kind, scratch.resolve(kind));
            stores.put(nameOf(kind), store);
            // A MiniCluster leaves this to its caller.
            Configuration options = store.settings().with(flags.settings()).toConfiguration();
            FileSystem.initialize(options, PluginUtils.createPluginManagerFromRootFolder(options));
            Settings copying = Manual.install().with(store.settings());
            contenders.start(nameOf(kind), copying);
            stores.put(nameOf(kind) + NOT_ENCRYPTED, store);
            contenders.start(
                    nameOf(kind) + NOT_ENCRYPTED,
                    copying.with("spillway.remote.encryption", false));
        }
    }

    private void measure() throws Exception {
        long bytes = (long) flags.integer(MIB) << 20;
        RepartitionJob once = RepartitionJob.ofBytes(SCALE, bytes, 1, flags.integer(TASKS));
        RepartitionJob twice = RepartitionJob.ofBytes(SCALE, bytes, 2, flags.integer(TASKS));
        Tally expected = once.expected();
        List<String> names = contenders.names();
        Turns.take(
                "warm-up", names, flags.integer(WARM_UPS), name -> healthy(name, once, expected));
        var healthy =
                Turns.take(
                        "healthy",
                        names,
                        flags.integer(TURNS),
                        name -> healthy(name, once, expected));
        String report =
                String.format(
                        """
                        Shuffles of %d MiB of lineitem rows between %d tasks, on two embedded TaskManagers. \
                        Each store is on the same machine. Medians of %d alternating turns. \
                        CPU seconds are the whole process's, so they leave out an S3 server.

                        A healthy job of one shuffle:

                        %s
                        That job with encryption, against the same without:

                        %s""",
                        flags.integer(MIB),
                        flags.integer(TASKS),
                        flags.integer(TURNS),
                        table("healthy", healthy, "bytes read from copies", HEALTHY_TARGET),
                        encryptionTable(healthy));
        if (!flags.has(HEALTHY_ONLY)) {
            List<String> struck = names.stream().filter(name -> !name.equals(NO_COPY)).toList();
            var loss =
                    Turns.take(
                            "loss",
                            struck,
                            flags.integer(TURNS),
                            name -> loss(name, twice, expected));
            report +=
                    "\nA job of three stages that loses a TaskManager halfway through the last, and gets another at once:\n\n"
                            + table(
                                    "a TaskManager lost",
                                    loss,
                                    "finished tasks run again",
                                    LOSS_TARGET);
        }
        Reports.write("remote", scratch, report, BarPlot.render("A job's seconds", 1, bars));
    }

    private Run healthy(String name, RepartitionJob job, Tally expected) throws Exception {
        EmbeddedCluster cluster = contenders.cluster(name);
        var environment = cluster.environment();
        job.plan(environment);
        double cpuBefore = Cost.processCpuSeconds();
        JobExecutionResult result = environment.execute();
        double cpuSeconds = Cost.processCpuSeconds() - cpuBefore;
        Reports.requireSame(expected, Tally.of(result), name);
        awaitIdle(name);
        return new Run(
                result.getNetRuntime() / 1000.0,
                cpuSeconds,
                name.equals(FLINK) ? 0 : cluster.metrics().spillway("remoteBytesRead"));
    }

    private Run loss(String name, RepartitionJob job, Tally expected) throws Exception {
        double cpuBefore = Cost.processCpuSeconds();
        TaskManagerLoss loss = TaskManagerLoss.strike(contenders.cluster(name), job, scratch);
        double cpuSeconds = Cost.processCpuSeconds() - cpuBefore;
        Reports.requireSame(expected, loss.tally(), name);
        awaitIdle(name);
        return new Run(loss.seconds(), cpuSeconds, loss.redone());
    }

    private void awaitIdle(String name) throws Exception {
        Await.until(
                "the job's files are deleted",
                () -> contenders.cluster(name).files().all().isEmpty());
        RemoteStore store = stores.get(name);
        if (store != null) {
            store.awaitEmpty();
        }
        System.gc();
    }

    private String encryptionTable(Map<String, List<Run>> runs) {
        MarkdownTable table = new MarkdownTable("store", "seconds", "CPU seconds");
        for (String kind : flags.texts(STORES)) {
            List<Run> encrypted = requireNonNull(runs.get(nameOf(kind)));
            List<Run> plain = requireNonNull(runs.get(nameOf(kind) + NOT_ENCRYPTED));
            table.add(
                    kind,
                    ratio(
                            Spread.of(encrypted, Run::seconds).median(),
                            Spread.of(plain, Run::seconds).median()),
                    ratio(
                            Spread.of(encrypted, Run::cpuSeconds).median(),
                            Spread.of(plain, Run::cpuSeconds).median()));
        }
        return table.render();
    }

    private String table(String title, Map<String, List<Run>> runs, String counted, double target) {
        MarkdownTable table =
                new MarkdownTable(
                        "shuffle", "seconds", "speed", "CPU seconds", counted, "target", "met");
        double flink = Spread.of(requireNonNull(runs.get(FLINK)), Run::seconds).median();
        Map<String, Spread> seconds = new LinkedHashMap<>();
        runs.forEach(
                (name, turns) -> {
                    Spread time = Spread.of(turns, Run::seconds);
                    long count = turns.stream().mapToLong(Run::count).max().orElseThrow();
                    boolean hasTarget = name.equals(LOCAL_COPY);
                    String met = flink >= target * time.median() && count == 0 ? "yes" : "**no**";
                    seconds.put(name, time);
                    table.add(
                            name,
                            time.format(2),
                            ratio(flink, time.median()),
                            Spread.of(turns, Run::cpuSeconds).format(2),
                            Long.toString(count),
                            hasTarget ? "≥ " + ratio(target, 1) + ", and 0" : "",
                            hasTarget ? met : "");
                });
        bars.put(title, seconds);
        return table.render();
    }
}
