package io.spillway.bench.jobs;

import static io.spillway.bench.jobs.Contenders.FLINK;
import static io.spillway.bench.jobs.Contenders.SPILLWAY;
import static io.spillway.bench.spi.MarkdownTable.number;
import static java.util.Objects.requireNonNull;

import com.sun.management.OperatingSystemMXBean;
import io.spillway.bench.jobs.Flags.Flag;
import io.spillway.bench.spi.MarkdownTable;
import io.spillway.bench.spi.Spread;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Rows;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Tpch;
import io.spillway.testkit.jobs.TpchData;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** Times whole jobs, from submission to their end. Generating tables and planning are not timed. */
public final class JobsBenchmark {
    private static final Flag SCALE = new Flag("scale", "1", "the TPC-H scale factor");
    private static final Flag TURNS =
            new Flag("turns", "3", "measured runs of the repartition on each shuffle");
    private static final Flag QUERY_TURNS =
            new Flag("query-turns", "2", "measured runs of each query on each shuffle");
    private static final Flag QUERIES =
            new Flag("queries", "all", "all, none, or numbers with commas between");
    private static final Flag PARALLELISM =
            new Flag("parallelism", "16", "the producers, and the consumers, of the repartition");

    /** A warm-up is the same job at this fraction of the scale. */
    private static final int WARM_UP_DIVISOR = 20;

    private static final int SLOTS = 4;
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

    private record Run(double seconds, double cpuSeconds, JobExecutionResult result)
            implements Turns.Timed {}

    private final Flags flags;
    private final double scale;
    private final Contenders contenders;
    private final StringBuilder markdown = new StringBuilder();
    private final Map<String, Map<String, Spread>> bars = new LinkedHashMap<>();

    private JobsBenchmark(Flags flags, Contenders contenders) {
        this.flags = flags;
        this.scale = flags.decimal(SCALE);
        this.contenders = contenders;
    }

    public static void main(String[] arguments) throws Exception {
        Flags flags =
                new Flags("bench-jobs", arguments, SCALE, TURNS, QUERY_TURNS, QUERIES, PARALLELISM);
        Settings common =
                Settings.DEFAULTS
                        .with("execution.batch.adaptive.auto-parallelism.max-parallelism", SLOTS)
                        .with(flags.settings());
        try (Contenders contenders = new Contenders(common)) {
            contenders.start(FLINK, Settings.DEFAULTS);
            contenders.start(SPILLWAY, Settings.SPILLWAY);
            contenders.start("hybrid, full", hybrid("FULL"));
            contenders.start("hybrid, selective", hybrid("SELECTIVE"));
            new JobsBenchmark(flags, contenders).measure();
        }
    }

    private static Settings hybrid(String kind) {
        return Settings.DEFAULTS.with(
                "execution.batch-shuffle-mode", "ALL_EXCHANGES_HYBRID_" + kind);
    }

    private void measure() throws Exception {
        System.out.println("Generating TPC-H at scale " + scale);
        Tpch.generate(scale);
        markdown.append(
                String.format(
                        "TPC-H scale %s, scanned from memory, on two embedded TaskManagers of two slots. Medians of alternating turns, with the least and the most.%n",
                        scale));
        measureRepartition();
        if (!flags.text(QUERIES).equals("none")) {
            measureQueries(
                    flags.text(QUERIES).equals("all")
                            ? IntStream.rangeClosed(1, Tpch.QUERIES).boxed().toList()
                            : flags.integers(QUERIES));
        }
        Path files = contenders.cluster(FLINK).files().directory();
        Reports.write(
                "jobs",
                files,
                markdown.toString(),
                BarPlot.render("Seconds for a whole job", 2, bars));
    }

    private void measureRepartition() throws Exception {
        int parallelism = flags.integer(PARALLELISM);
        RepartitionJob job =
                new RepartitionJob(
                        scale, TpchData.table("lineitem", scale).count(), 1, parallelism);
        for (String contender : contenders.names()) {
            run(contender, new RepartitionJob(scale, job.rows() / 4, 1, parallelism)::plan);
        }
        var runs =
                Turns.take(
                        "repartition",
                        contenders.names(),
                        flags.integer(TURNS),
                        contender -> run(contender, job::plan));

        Tally expected = job.expected();
        Map<String, Spread> seconds = plot("repartition", runs);
        MarkdownTable table =
                new MarkdownTable("shuffle", "seconds", "CPU seconds", "speed against Flink");
        runs.forEach(
                (contender, turns) -> {
                    turns.forEach(
                            run ->
                                    Reports.requireSame(
                                            expected, Tally.of(run.result()), contender));
                    Spread wall = requireNonNull(seconds.get(contender));
                    table.add(
                            contender,
                            wall.format(2),
                            Spread.of(turns, Run::cpuSeconds).format(2),
                            Reports.ratio(
                                    requireNonNull(seconds.get(FLINK)).median(), wall.median()));
                });
        markdown.append(
                String.format(
                        "%nScan, repartition and count %d lineitem rows, at parallelism %d (%d turns):%n%n%s",
                        job.rows(), parallelism, flags.integer(TURNS), table.render()));
    }

    private void measureQueries(List<Integer> queries) throws Exception {
        List<String> pair = List.of(FLINK, SPILLWAY);
        System.out.println("Warming up the queries");
        for (int query : queries) {
            // The SQL operators are common to both, and each shuffle has run the repartition.
            String sql = Tpch.query(query);
            run(
                    pair.get(query % 2),
                    environment -> Tpch.plan(environment, scale / WARM_UP_DIVISOR, sql));
        }
        MarkdownTable table =
                new MarkdownTable(
                        "query", "Flink, seconds", "Spillway, seconds", "speed against Flink");
        double flinkTotal = 0;
        double spillwayTotal = 0;
        for (int query : queries) {
            String sql = Tpch.query(query);
            // Whichever shuffle runs a query first finds the JIT colder, so they share that.
            List<String> order = List.of(pair.get(query % 2), pair.get(1 - query % 2));
            var runs =
                    Turns.take(
                            "query " + query,
                            order,
                            flags.integer(QUERY_TURNS),
                            contender ->
                                    run(
                                            contender,
                                            environment -> Tpch.plan(environment, scale, sql)));
            List<String> expected = Rows.of(requireNonNull(runs.get(FLINK)).get(0).result());
            runs.forEach(
                    (contender, turns) ->
                            turns.forEach(
                                    run ->
                                            Reports.requireSame(
                                                    expected, Rows.of(run.result()), contender)));

            Map<String, Spread> seconds = plot("query " + query, runs);
            Spread flink = requireNonNull(seconds.get(FLINK));
            Spread spillway = requireNonNull(seconds.get(SPILLWAY));
            table.add(
                    Integer.toString(query),
                    flink.format(2),
                    spillway.format(2),
                    Reports.ratio(flink.median(), spillway.median()));
            flinkTotal += flink.median();
            spillwayTotal += spillway.median();
        }
        table.add(
                "total",
                number(flinkTotal, 2),
                number(spillwayTotal, 2),
                Reports.ratio(flinkTotal, spillwayTotal));
        markdown.append("\nThe TPC-H queries (" + flags.integer(QUERY_TURNS) + " turns):\n\n")
                .append(table.render());
    }

    private Map<String, Spread> plot(String job, Map<String, List<Run>> runs) {
        Map<String, Spread> seconds = new LinkedHashMap<>();
        for (String contender : contenders.names()) {
            List<Run> turns = runs.get(contender);
            if (turns != null) {
                seconds.put(contender, Spread.of(turns, Run::seconds));
            }
        }
        bars.put(job, seconds);
        return seconds;
    }

    private Run run(String contender, Consumer<StreamExecutionEnvironment> job) throws Exception {
        EmbeddedCluster cluster = contenders.cluster(contender);
        StreamExecutionEnvironment environment = cluster.environment();
        job.accept(environment);
        StreamGraph plan = environment.getStreamGraph();

        long cpuBefore = SYSTEM.getProcessCpuTime();
        long start = System.nanoTime();
        JobExecutionResult result = environment.execute(plan);
        Run run =
                new Run(
                        (System.nanoTime() - start) / 1e9,
                        (SYSTEM.getProcessCpuTime() - cpuBefore) / 1e9,
                        result);
        // The next run must not pay for this one's clean-up.
        Await.until("the job's files are deleted", () -> cluster.files().all().isEmpty());
        return run;
    }
}
