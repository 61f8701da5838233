package io.spillway.demo;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Rows;
import io.spillway.testkit.jobs.Sampler;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tpch;
import java.io.File;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** The same query on both shuffles. */
final class JoinTour {
    private static final double SCALE = 0.5;
    private static final long SAMPLE_MILLIS = 20;
    private static final String TABLE_ROW = "%-18s %8s %22s";
    private static final String QUERY =
            """
            SELECT n_name, count(*), sum(l_extendedprice * (1 - l_discount))
            FROM lineitem JOIN orders ON l_orderkey = o_orderkey
                          JOIN customer ON o_custkey = c_custkey
                          JOIN nation ON c_nationkey = n_nationkey
            GROUP BY n_name""";

    /** The inputs of an adaptive join are not freed early, which this tour is to show. */
    private static final Settings COMMON =
            Tpch.NO_ADAPTIVE_JOINS.with(
                    "execution.batch.adaptive.auto-parallelism.max-parallelism", 4);

    private record Run(List<String> rows, double seconds, long diskBytes) {}

    private JoinTour() {}

    static void run() throws Exception {
        QUERY.lines().forEach(Console::line);
        Console.line("");
        Console.step(
                "Generating the tables at scale " + SCALE,
                Executors.callable(() -> Tpch.generate(SCALE)));
        try (EmbeddedCluster flink = EmbeddedCluster.start(COMMON);
                EmbeddedCluster spillway =
                        EmbeddedCluster.start(COMMON.with(Settings.releasePolicy("consumed")));
                ReleaseLog releases = new ReleaseLog()) {
            Console.step("Warming up the JVM on Flink's shuffle", () -> query(flink));
            Console.step("Warming up the JVM on Spillway", () -> query(spillway));
            releases.clear();
            Run onFlink = Console.step("Running on Flink's shuffle", () -> query(flink));
            Run onSpillway = Console.step("Running on Spillway", () -> query(spillway));

            Console.line("");
            Console.line(String.format(TABLE_ROW, "", "time", "shuffle bytes on disk"));
            show("Flink's shuffle", onFlink);
            show("Spillway", onSpillway);
            Console.line("");
            Console.claim(
                    !onFlink.rows().isEmpty() && onFlink.rows().equals(onSpillway.rows()),
                    "Both gave the same " + onFlink.rows().size() + " rows.");
            Console.line(
                    "The time is the whole job's, joins included. `make bench` times the shuffle alone.");

            Console.line("");
            Console.line(
                    "How Spillway released each partition, with spillway.release-policy: consumed");
            Await.until(
                    "every partition is released",
                    () -> spillway.metrics().spillway("livePartitions") == 0);
            releases.summary().forEach(Console::line);
            Console.line("A broadcast result is always kept until the scheduler releases it.");
        }
    }

    private static Run query(EmbeddedCluster cluster) throws Exception {
        var environment = cluster.environment();
        Tpch.plan(environment, SCALE, QUERY);
        StreamGraph plan = environment.getStreamGraph();
        System.gc();

        Map<File, Long> sizes = new HashMap<>();
        var job = environment.executeAsync(plan).getJobExecutionResult();
        long written =
                Sampler.peak(
                        Sampler.during(
                                job,
                                SAMPLE_MILLIS,
                                () -> {
                                    cluster.files()
                                            .all()
                                            .forEach(
                                                    file ->
                                                            sizes.merge(
                                                                    file,
                                                                    file.length(),
                                                                    Math::max));
                                    return sizes.values().stream().mapToLong(Long::longValue).sum();
                                }));
        Await.until("the job's files are deleted", () -> cluster.files().all().isEmpty());
        return new Run(Rows.of(job.get()), job.get().getNetRuntime() / 1000.0, written);
    }

    private static void show(String shuffle, Run run) {
        Console.line(
                String.format(
                        TABLE_ROW,
                        shuffle,
                        String.format(Locale.ROOT, "%.2f s", run.seconds()),
                        Console.mebibytes(run.diskBytes())));
    }
}
