package io.spillway.bench.jobs;

import static io.spillway.bench.harness.MarkdownTable.ratio;
import static io.spillway.bench.jobs.Contenders.FLINK;
import static io.spillway.bench.jobs.Contenders.SPILLWAY;
import static java.util.Objects.requireNonNull;

import io.spillway.bench.harness.BarPlot;
import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.harness.Turns;
import io.spillway.bench.spi.Cost;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Rows;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Tpch;
import io.spillway.testkit.jobs.TpchData;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** Times whole jobs, from submission to their end. Generating tables and planning are not timed. */
public final class JobsBenchmark {
    /** The lineitem rows of TPC-H, JSON in SQL rows, JSON as strings, and the TPC-H queries. */
    private enum Job {
        LINEITEM,
        JSON_ROWS,
        JSON_STRINGS,
        TPCH
    }

    private static final Flag JOBS =
            new Flag("jobs", "all", "all, or a list of: " + Names.ofAll(Job.class));
    private static final Flag NO_HYBRID =
            Flag.toggle("no-hybrid", "leave out Flink's hybrid shuffles");
    private static final Flag JSON_MIB =
            new Flag("json-mib", "1024", "how much JSON is repartitioned");
    private static final Flag SCALE = new Flag("scale", "1", "the TPC-H scale factor");
    private static final Flag TURNS =
            new Flag("turns", "3", "measured runs of each repartition on each shuffle");
    private static final Flag QUERY_TURNS =
            new Flag("query-turns", "2", "measured runs of each query on each shuffle");
    private static final Flag QUERIES =
            new Flag("queries", "all", "all, or numbers with commas between");
    private static final Flag PARALLELISM =
            new Flag("parallelism", "16", "the producers, and the consumers, of each repartition");

    /** A warm-up is the same job at this fraction of the scale. */
    private static final int WARM_UP_DIVISOR = 20;

    private static final int SLOTS = 4;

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
                new Flags(
                        "bench-jobs",
                        arguments,
                        JOBS,
                        NO_HYBRID,
                        JSON_MIB,
                        SCALE,
                        TURNS,
                        QUERY_TURNS,
                        QUERIES,
                        PARALLELISM);
        List<Job> jobs = flags.choices(JOBS, Job.class);
        Settings common =
                Settings.DEFAULTS
                        .with("execution.batch.adaptive.auto-parallelism.max-parallelism", SLOTS)
                        .with(flags.settings());
        try (Contenders contenders = new Contenders(common)) {
            contenders.start(FLINK, Settings.DEFAULTS);
            contenders.start(SPILLWAY, Manual.install());
            if (!flags.has(NO_HYBRID)) {
                contenders.start("hybrid, full", hybrid("FULL"));
                contenders.start("hybrid, selective", hybrid("SELECTIVE"));
            }
            new JobsBenchmark(flags, contenders).measure(jobs);
        }
    }

    private static Settings hybrid(String kind) {
        return Settings.DEFAULTS.with(
                "execution.batch-shuffle-mode", "ALL_EXCHANGES_HYBRID_" + kind);
    }

    private void measure(List<Job> jobs) throws Exception {
        markdown.append(
                "Data is scanned from memory, on two embedded TaskManagers of two slots. Medians of alternating turns, with the least and the most. CPU seconds are the whole process's. A speed is Flink's seconds over the other's.\n");
        for (Job job : jobs) {
            System.out.println("Generating the data of " + Names.of(job));
            switch (job) {
                case LINEITEM -> measureLineitem();
                case JSON_ROWS ->
                        measureJson(job, "in SQL rows", JsonJob::planRows, JsonJob::expectedOfRows);
                case JSON_STRINGS ->
                        measureJson(
                                job,
                                "as strings",
                                JsonJob::planStrings,
                                JsonJob::expectedOfStrings);
                case TPCH -> measureQueries();
            }
        }
        Path files = contenders.cluster(FLINK).files().directory();
        Reports.write(
                "jobs",
                files,
                markdown.toString(),
                BarPlot.render("Seconds for a whole job", 2, bars));
    }

    private void measureLineitem() throws Exception {
        int parallelism = flags.integer(PARALLELISM);
        long rows = TpchData.table("lineitem", scale).count();
        RepartitionJob job = new RepartitionJob(scale, rows, 1, parallelism);
        warmUp(new RepartitionJob(scale, rows / 4, 1, parallelism)::plan);
        measureRepartition(Job.LINEITEM, rows + " lineitem rows", job::plan, job.expected());
    }

    private void measureJson(
            Job name,
            String form,
            BiConsumer<JsonJob, StreamExecutionEnvironment> plan,
            Function<JsonJob, Tally> expected)
            throws Exception {
        JsonJob job =
                JsonJob.ofBytes((long) flags.integer(JSON_MIB) << 20, flags.integer(PARALLELISM));
        warmUp(
                environment ->
                        plan.accept(new JsonJob(job.lines() / 4, job.parallelism()), environment));
        measureRepartition(
                name,
                flags.integer(JSON_MIB) + " MiB of JSON " + form,
                environment -> plan.accept(job, environment),
                expected.apply(job));
    }

    private void warmUp(Consumer<StreamExecutionEnvironment> job) throws Exception {
        for (String contender : contenders.names()) {
            run(contender, job);
        }
    }

    private void measureRepartition(
            Job name, String data, Consumer<StreamExecutionEnvironment> job, Tally expected)
            throws Exception {
        var runs =
                Turns.take(
                        Names.of(name),
                        contenders.names(),
                        flags.integer(TURNS),
                        contender -> run(contender, job));
        plot(Names.of(name), runs);
        List<Run> flink = requireNonNull(runs.get(FLINK));
        MarkdownTable table =
                new MarkdownTable("shuffle", "seconds", "speed, wall", "CPU seconds", "speed, CPU");
        runs.forEach(
                (contender, turns) -> {
                    turns.forEach(
                            run ->
                                    Reports.requireSame(
                                            expected, Tally.of(run.result()), contender));
                    Spread wall = Spread.of(turns, Run::seconds);
                    Spread cpu = Spread.of(turns, Run::cpuSeconds);
                    table.add(
                            contender,
                            wall.format(2),
                            ratio(Spread.of(flink, Run::seconds).median(), wall.median()),
                            cpu.format(2),
                            ratio(Spread.of(flink, Run::cpuSeconds).median(), cpu.median()));
                });
        markdown.append(
                String.format(
                        "%nScan, repartition and count %s, at parallelism %d (%d turns):%n%n%s",
                        data, flags.integer(PARALLELISM), flags.integer(TURNS), table.render()));
    }

    private void measureQueries() throws Exception {
        List<Integer> queries =
                flags.text(QUERIES).equals("all")
                        ? IntStream.rangeClosed(1, Tpch.QUERIES).boxed().toList()
                        : flags.integers(QUERIES);
        Tpch.generate(scale);
        List<String> pair = List.of(FLINK, SPILLWAY);
        System.out.println("Warming up the queries");
        for (int query : queries) {
            // The SQL operators are common to both, so the shuffles share the warm-up.
            String sql = Tpch.query(query);
            run(
                    pair.get(query % 2),
                    environment -> Tpch.plan(environment, scale / WARM_UP_DIVISOR, sql));
        }
        QueryTable table = new QueryTable();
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

            plot("query " + query, runs);
            table.add(
                    query,
                    times(requireNonNull(runs.get(FLINK))),
                    times(requireNonNull(runs.get(SPILLWAY))));
        }
        markdown.append(
                String.format(
                        "%nThe TPC-H queries at scale %s (%d turns):%n%n%s",
                        scale, flags.integer(QUERY_TURNS), table.render()));
    }

    private static QueryTable.Times times(List<Run> turns) {
        return new QueryTable.Times(
                Spread.of(turns, Run::seconds), Spread.of(turns, Run::cpuSeconds).median());
    }

    private void plot(String job, Map<String, List<Run>> runs) {
        Map<String, Spread> seconds = new LinkedHashMap<>();
        for (String contender : contenders.names()) {
            List<Run> turns = runs.get(contender);
            if (turns != null) {
                seconds.put(contender, Spread.of(turns, Run::seconds));
            }
        }
        bars.put(job, seconds);
    }

    private Run run(String contender, Consumer<StreamExecutionEnvironment> job) throws Exception {
        EmbeddedCluster cluster = contenders.cluster(contender);
        StreamExecutionEnvironment environment = cluster.environment();
        job.accept(environment);
        StreamGraph plan = environment.getStreamGraph();

        double cpuBefore = Cost.processCpuSeconds();
        long start = System.nanoTime();
        JobExecutionResult result = environment.execute(plan);
        Run run =
                new Run(
                        (System.nanoTime() - start) / 1e9,
                        Cost.processCpuSeconds() - cpuBefore,
                        result);
        // The next run must not pay for this one's clean-up.
        Await.until("the job's files are deleted", () -> cluster.files().all().isEmpty());
        return run;
    }
}
