package io.spillway.it.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.FunnelJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.util.NetUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an operator learns of the jobs on a real cluster, from REST, Prometheus, files and logs. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.SLOW)
class SharedClusterTest {
    private static final String ODD_NAME = "\"big\" 'one' ../a/b\\c\nGröße 大 😀";
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final long COUNT = 400_000;
    private static final long QUOTA = 1 << 30;
    private static final String OF_TASK = "flink_taskmanager_job_task_Shuffle_Spillway_";
    private static final String OF_JOB = "flink_taskmanager_job_Shuffle_Spillway_";

    @TempDir private static Path remote;
    @AutoClose private static NetUtils.Port prometheus;
    @AutoClose private static StandaloneCluster cluster;
    private static FlinkProcess taskManager;

    private final List<JobClient> started = new ArrayList<>();
    private Turnstile turnstile;

    @BeforeAll
    static void startCluster() throws Exception {
        prometheus = NetUtils.getAvailablePort();
        NodeSpec node =
                NodeSpec.spillway()
                        .with(
                                Settings.DEFAULTS
                                        .with("spillway.remote.dir", remote.toUri())
                                        .with("spillway.disk.max-size", QUOTA));
        cluster = RealClusters.startJobManager(node);
        taskManager =
                cluster.addTaskManager(
                        node.with(
                                Settings.DEFAULTS
                                        .with(
                                                "metrics.reporter.prom.factory.class",
                                                "org.apache.flink.metrics.prometheus.PrometheusReporterFactory")
                                        .with("metrics.reporter.prom.port", prometheus.getPort())));
        cluster.awaitRegistered(taskManager);
    }

    @BeforeEach
    void makeTurnstile(@TempDir Path scratch) throws IOException {
        turnstile = new Turnstile(scratch);
    }

    @AfterEach
    void aJobsGaugesGoWithItsData() throws Exception {
        // A test that has failed leaves its jobs held.
        for (JobClient job : started) {
            if (!job.getJobStatus().get().isTerminalState()) {
                job.cancel().get();
            }
        }
        Await.until("no shuffle file is left", () -> cluster.files().all().isEmpty());
        Await.until("REST names no job", () -> diskByJob().toString().equals("[]"));
        Await.until(
                "Prometheus has no job's disk",
                () -> scrape().lines().noneMatch(line -> line.startsWith(OF_JOB)));
    }

    @Test
    void restAndInspectNameTheJobAndVertexWithTheMostDisk() throws Exception {
        Settings plain = Settings.DEFAULTS.with("spillway.codec", "none");
        JobClient small = start("small", plain, COUNT / 4, turnstile.beforeReading());
        turnstile.awaitArrivals(1);
        long ofSmall = cluster.files().allocatedBytes();
        JobClient large = start(ODD_NAME, plain, COUNT, turnstile.beforeReading());
        turnstile.awaitArrivals(2);
        long ofLarge = cluster.files().allocatedBytes() - ofSmall;
        long lengths = cluster.files().ofSpillway().stream().mapToLong(File::length).sum();

        Await.until(
                "REST has all the bytes",
                () -> {
                    JsonNode jobs = diskByJob();
                    return jobs.size() == 2
                            && jobs.at("/0/bytes").asLong() + jobs.at("/1/bytes").asLong()
                                    == lengths;
                });
        JsonNode rest = diskByJob();
        assertThat(rest.at("/0/id").asText()).isEqualTo(large.getJobID().toString());
        assertThat(rest.at("/0/name").asText()).isEqualTo(ODD_NAME);
        assertThat(rest.at("/0/vertices/0/name").asText()).isEqualTo("Source: " + ODD_NAME);
        assertThat(rest.at("/1/id").asText()).isEqualTo(small.getJobID().toString());
        // Each of a job's two files ends within a block.
        assertThat(rest.at("/0/vertices/0/bytes").asLong()).isBetween(ofLarge - 2 * 4096, ofLarge);
        assertThat(rest.at("/1/bytes").asLong()).isBetween(ofSmall - 2 * 4096, ofSmall);
        assertThat(value(OF_JOB + "diskBytesInUse", large))
                .isEqualTo(rest.at("/0/bytes").asDouble());
        JsonNode files = inspect().get("jobs");
        for (String same :
                List.of("/0/id", "/0/name", "/0/vertices/0/id", "/0/vertices/0/name", "/1/id")) {
            assertThat(files.at(same)).as(same).isEqualTo(rest.at(same));
        }
        assertThat(files.at("/0/allocated_bytes").asLong()).isEqualTo(ofLarge);
        assertThat(files.at("/1/allocated_bytes").asLong()).isEqualTo(ofSmall);

        turnstile.open();
        assertThat(Jobs.tally(large)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(Jobs.tally(small)).isEqualTo(Tally.ofNumbersUpTo(COUNT / 4));
    }

    @Test
    void prometheusHasEveryNameInTheDashboardAndTheAlerts() throws Exception {
        JobClient job = start(ODD_NAME, Settings.DEFAULTS, COUNT, turnstile.atRecord(COUNT));
        turnstile.awaitArrivals(1);

        String scraped = scrape();
        for (String file : List.of("grafana-dashboard.json", "prometheus-alerts.yaml")) {
            String text = Files.readString(Path.of(System.getProperty("test.root"), "ops", file));
            assertThat(
                            Pattern.compile("flink_\\w+")
                                    .matcher(text)
                                    .results()
                                    .map(MatchResult::group))
                    .isNotEmpty()
                    .allSatisfy(name -> assertThat(scraped).contains("\n" + name + "{"));
        }
        assertThat(
                        scraped.lines()
                                .filter(line -> line.contains("Spillway") && !line.startsWith("#")))
                .allMatch(line -> line.matches("\\w+\\{(\\w+=\"[^\"\\\\]*\",)+} [-0-9.E]+"));
        Await.until(
                "REST has the quota",
                () -> cluster.rest().spillway("diskQuotaBytes").orElse(0) == QUOTA);

        // A length, a tag, a timestamp and the number; and a watermark in each channel.
        double raw = value(OF_TASK + "Input_rawBytes", job);
        assertThat(raw).isBetween(21.0 * COUNT, 21.0 * COUNT + 100);
        String ofVertex = OF_JOB + "task_id_task_name_";
        assertThat(value(ofVertex + "estimatedLz4Bytes", job))
                .isBetween(value(ofVertex + "storedBytes", job), raw);
        assertThat(value(OF_TASK + "Input_storedBytes", job)).isBetween(1.0, raw / 2);
        assertThat(value(OF_TASK + "Input_bytesFromCopy", job)).isZero();
        // All of its records go to the first of two consumers.
        assertThat(value(OF_TASK + "Output_skew", job)).isBetween(1.99, 2.0);

        turnstile.open();
        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
    }

    @Test
    void damageIsLoggedWhereTheFileIsAndTheTaskCountsWhatItReadsFromTheCopy(@TempDir Path scratch)
            throws Exception {
        Turnstile atTheEnd = new Turnstile(scratch);
        JobClient job =
                start(
                        "damaged",
                        Settings.DEFAULTS.with("spillway.codec", "none"),
                        COUNT,
                        turnstile.beforeReading(),
                        atTheEnd.atRecord(COUNT));
        turnstile.awaitArrivals(1);
        File file = cluster.files().largestOfSpillway();

        ClusterFiles.flipBit(file);
        turnstile.open();

        atTheEnd.awaitArrivals(1);
        double fromCopy = value(OF_TASK + "Input_bytesFromCopy", job);
        atTheEnd.open();
        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(fromCopy).isBetween(COUNT * 21.0 / 5, COUNT * 21.0 / 2 + 65536);
        assertThat(taskManager.log().lines())
                .anyMatch(
                        line ->
                                line.contains("WARN  io.spillway ")
                                        && line.contains(file.getName()));
    }

    @Test
    void eachOptionThatAJobCannotSetIsNamedOnce() throws Exception {
        Settings ignored =
                Settings.DEFAULTS
                        .with("spillway.read-mode", "mmap")
                        .with("spillway.disk.max-size", "2gb")
                        .with("spillway.remote.dir", "file:///elsewhere")
                        .with(
                                "shuffle-service-factory.class",
                                "org.apache.flink.runtime.io.network.NettyShuffleServiceFactory");

        JobClient job = start("wishful", ignored, COUNT);

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        List<String> warnings =
                taskManager
                        .log()
                        .lines()
                        .filter(
                                line ->
                                        line.contains("WARN")
                                                && line.contains("Job " + job.getJobID() + ": "))
                        .toList();
        assertThat(warnings).hasSameSizeAs(ignored.toMap().keySet());
        assertThat(ignored.toMap().keySet())
                .allSatisfy(key -> assertThat(warnings).anyMatch(line -> line.contains(key)));
    }

    @SafeVarargs
    @SuppressWarnings("varargs")
    private JobClient start(
            String name, Settings options, long count, MapFunction<Long, Long>... points)
            throws Exception {
        var environment = cluster.environment(options);
        FunnelJob.plan(environment, name, count, List.of(points));
        JobClient job = environment.executeAsync(name);
        started.add(job);
        return job;
    }

    private static JsonNode inspect() throws IOException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String jar = NodeSpec.suppliedPath("spillway.jar").toString();
        String folder = cluster.files().directory().toString();
        Process command =
                new ProcessBuilder(java, "-jar", jar, "inspect", "--json", folder)
                        .redirectError(ProcessBuilder.Redirect.DISCARD)
                        .start();
        return JSON.readTree(command.getInputStream());
    }

    private static JsonNode diskByJob() throws IOException {
        int port = cluster.environment(Settings.DEFAULTS).getConfiguration().get(RestOptions.PORT);
        String answer =
                get(
                        port,
                        "/taskmanagers/taskmanager-0/metrics?get=Status.Shuffle.Spillway.diskByJob");
        return JSON.readTree(JSON.readTree(answer).at("/0/value").asText());
    }

    private static String scrape() throws IOException {
        return get(prometheus.getPort(), "/metrics");
    }

    private static String get(int port, String path) throws IOException {
        try (InputStream page =
                URI.create("http://localhost:" + port + path).toURL().openStream()) {
            return new String(page.readAllBytes(), UTF_8);
        }
    }

    /** The sum of a job's series of that name. */
    private static double value(String name, JobClient job) throws IOException {
        return scrape().lines()
                .filter(
                        line ->
                                line.startsWith(name + "{")
                                        && line.contains("job_id=\"" + job.getJobID()))
                .map(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                .reduce(Double::sum)
                .orElseThrow();
    }
}
