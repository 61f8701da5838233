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
import io.spillway.testkit.cluster.RestApi.Attempt;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.util.FileUtils;

/**
 * Times a job on four TaskManagers in network namespaces, and then cuts one of them off. It fails
 * if a job gives wrong rows, or if a job with copies runs a producer again.
 */
public final class NetworkBenchmark {
    private static final Flag MIB =
            new Flag("mib", "2048", "what each shuffle carries, before compression");
    private static final Flag SHUFFLES = new Flag("shuffles", "2", "in the timed job");
    private static final Flag TASKS = new Flag("tasks", "16", "in each stage, at least 8");
    private static final Flag DELAY =
            new Flag("delay-micros", "2000", "between two hosts, each way");
    private static final Flag TURNS = new Flag("turns", "5", "measured jobs on each shuffle");
    private static final Flag WARM_UPS = new Flag("warm-ups", "2", "jobs before those");
    private static final Path DIRECTORY = Reports.DIRECTORY.resolve("clusters");
    private static final List<String> NAMES = List.of(FLINK, SPILLWAY);
    private static final int TASK_MANAGERS = 4;
    private static final int SLOTS = TASK_MANAGERS * StandaloneCluster.SLOTS_PER_TASK_MANAGER;
    private static final double TARGET = 2;

    /** The rows repeat, but too far apart for either shuffle's compression to notice. */
    private static final double SCALE = 0.05;

    private static final Settings CLUSTER =
            Settings.DEFAULTS
                    .with("jobmanager.rpc.address", Namespaces.address(0))
                    .with("jobmanager.bind-host", "0.0.0.0")
                    .with("taskmanager.bind-host", "0.0.0.0")
                    .with("heartbeat.interval", "2s")
                    .with("heartbeat.timeout", "20s")
                    // From lib/, the table that the warm-up generates stays for the measured jobs.
                    .with("classloader.resolve-order", "parent-first");

    private record Run(double seconds) implements Turns.Timed {}

    private final Flags flags;
    private final Namespaces network;
    private final Path scratch;

    private NetworkBenchmark(Flags flags, Namespaces network, Path scratch) {
        this.flags = flags;
        this.network = network;
        this.scratch = scratch;
    }

    public static void main(String[] arguments) throws Exception {
        Flags flags =
                new Flags("bench-network", arguments, MIB, SHUFFLES, TASKS, DELAY, TURNS, WARM_UPS);
        if (flags.integer(TASKS) < SLOTS) {
            throw new IllegalArgumentException(
                    "--tasks must be at least " + SLOTS + ", so that every host has some.");
        }
        Path scratch =
                Files.createTempDirectory(Files.createDirectories(DIRECTORY), "network-")
                        .toAbsolutePath();
        try (Namespaces network = new Namespaces(1 + TASK_MANAGERS, flags.integer(DELAY))) {
            new NetworkBenchmark(flags, network, scratch).report();
        } finally {
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }

    private void report() throws Exception {
        double roundTrip = network.roundTripMillis(1);
        Settings common = CLUSTER.with(flags.settings());
        NodeSpec flinkNode = NodeSpec.STOCK.with(common).withJars(StandaloneCluster.jobJars());
        NodeSpec spillwayNode =
                NodeSpec.spillway()
                        .with(common.with("spillway.remote.dir", scratch.resolve("copies").toUri()))
                        .withJars(StandaloneCluster.jobJars());
        Map<String, Spread> seconds;
        MarkdownTable cuts =
                new MarkdownTable(
                        "after the cut",
                        "rows",
                        "producers on that host",
                        "producers run again",
                        "most restarts of a task",
                        "seconds");
        System.out.println("Starting two clusters");
        try (StandaloneCluster spillway = new StandaloneCluster(DIRECTORY, spillwayNode)) {
            FlinkProcess[] hosts = addTaskManagers(spillway, spillwayNode);
            try (StandaloneCluster flink = new StandaloneCluster(DIRECTORY, flinkNode)) {
                addTaskManagers(flink, flinkNode);
                seconds = time(Map.of(FLINK, flink, SPILLWAY, spillway));
            }
            // Two hosts, since gates remember for a while that one was silent.
            cuts.add(cut(spillway, hosts, 1, true));
            cuts.add(cut(spillway, hosts, 2, false));
        }

        Spread flink = requireNonNull(seconds.get(FLINK));
        Spread spillway = requireNonNull(seconds.get(SPILLWAY));
        MarkdownTable times = new MarkdownTable("Flink s", "Spillway s", "speed", "target", "met");
        times.add(
                flink.format(2),
                spillway.format(2),
                ratio(flink.median(), spillway.median()),
                "≥ " + ratio(TARGET, 1),
                flink.median() >= TARGET * spillway.median() ? "yes" : "**no**");
        String conditions =
                String.format(
                        Locale.ROOT,
                        "A job that repartitions %d MiB of lineitem rows %d times between %d tasks, without copies. Its %d TaskManagers are processes in network namespaces of their own, and a round trip took %.1f ms. The job that loses a host has one shuffle, and its seconds count from the cut.%n%n",
                        flags.integer(MIB),
                        flags.integer(SHUFFLES),
                        flags.integer(TASKS),
                        TASK_MANAGERS,
                        roundTrip);
        Reports.write(
                "network",
                DIRECTORY,
                conditions + times.render() + "\n" + cuts.render(),
                BarPlot.render(
                        "A job's seconds across network namespaces",
                        1,
                        Map.of(flags.integer(MIB) + " MiB", seconds)));
    }

    private FlinkProcess[] addTaskManagers(StandaloneCluster cluster, NodeSpec node)
            throws Exception {
        FlinkProcess[] processes = new FlinkProcess[TASK_MANAGERS];
        for (int host = 1; host <= TASK_MANAGERS; host++) {
            Settings own = Settings.DEFAULTS.with("taskmanager.host", Namespaces.address(host));
            processes[host - 1] =
                    cluster.addTaskManager(node.with(own).launchedBy(network.launcher(host)));
        }
        cluster.awaitRegistered(processes);
        return processes;
    }

    private RepartitionJob jobOf(int shuffles) {
        return RepartitionJob.ofBytes(
                SCALE, (long) flags.integer(MIB) << 20, shuffles, flags.integer(TASKS));
    }

    private Map<String, Spread> time(Map<String, StandaloneCluster> clusters) throws Exception {
        RepartitionJob job = jobOf(flags.integer(SHUFFLES));
        Tally expected = job.expected();
        Turns.Trial<Run> trial =
                name -> {
                    StandaloneCluster cluster = requireNonNull(clusters.get(name));
                    var environment = cluster.environment(copies(false));
                    job.plan(environment);
                    JobExecutionResult result = environment.execute();
                    Reports.requireSame(expected, Tally.of(result), name);
                    Await.until(
                            "the job's files are deleted", () -> cluster.files().all().isEmpty());
                    return new Run(result.getNetRuntime() / 1000.0);
                };
        Turns.take("warm-up", NAMES, flags.integer(WARM_UPS), trial);
        Map<String, Spread> seconds = new LinkedHashMap<>();
        Turns.take("measured", NAMES, flags.integer(TURNS), trial)
                .forEach((name, runs) -> seconds.put(name, Spread.of(runs, Run::seconds)));
        return seconds;
    }

    /** The cut comes when the producers have finished, and each slot's consumer has read a row. */
    private String[] cut(
            StandaloneCluster cluster, FlinkProcess[] hosts, int host, boolean hasCopies)
            throws Exception {
        String name = hasCopies ? "with copies" : "without copies";
        System.out.println("Cutting a host off, " + name);
        cluster.awaitRegistered(hosts);
        RepartitionJob job = jobOf(1);
        Turnstile turnstile = new Turnstile(scratch);
        var environment =
                cluster.environment(
                        copies(hasCopies).with("restart-strategy.type", "exponential-delay"));
        job.plan(environment, turnstile.atRecord(1));
        JobClient client = environment.executeAsync();
        turnstile.awaitArrivals(SLOTS);
        long there =
                producers(cluster.rest().attempts(client.getJobID()))
                        .filter(
                                task ->
                                        cluster.taskManager(task.taskManager())
                                                .equals(hosts[host - 1]))
                        .count();

        network.cut(host);
        long start = System.nanoTime();
        turnstile.open();
        JobExecutionResult result = client.getJobExecutionResult().get(10, TimeUnit.MINUTES);
        double seconds = (System.nanoTime() - start) / 1e9;
        network.heal(host);

        Reports.requireSame(job.expected(), Tally.of(result), "The job " + name);
        List<Attempt> attempts = cluster.rest().attempts(client.getJobID());
        long reruns = producers(attempts).filter(task -> task.number() > 0).count();
        int restarts = attempts.stream().mapToInt(Attempt::number).max().orElseThrow();
        if (there == 0 || restarts == 0) {
            throw new IllegalStateException("The job " + name + " lost nothing by the cut.");
        }
        Reports.requireSame(hasCopies ? 0 : there, reruns, "The count of reruns " + name);
        return new String[] {
            name,
            "right",
            Long.toString(there),
            Long.toString(reruns),
            Integer.toString(restarts),
            MarkdownTable.number(seconds, 1)
        };
    }

    private static Stream<Attempt> producers(List<Attempt> attempts) {
        return attempts.stream().filter(task -> task.stage().startsWith("Source"));
    }

    private static Settings copies(boolean areOn) {
        return Settings.DEFAULTS.with("spillway.remote.enabled", areOn);
    }
}
