package io.spillway.it.jobs;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.LocalStore;
import java.io.File;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.accumulators.StringifiedAccumulatorResult;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The record of a job, against the files and objects that the test finds itself. */
class JobRecordTest {
    private static final String LOGGER = "io.spillway.flink.master.JobRecord";
    private static final long COUNT = 200_000;
    private static final long SHUFFLED = COUNT * LoggedRecord.NUMBER_BYTES;
    private static final int TASKS = 4;

    private final LoggerContext logging = LoggerContext.getContext(false);
    private final StringWriter log = new StringWriter();
    @TempDir private Path scratch;

    @BeforeEach
    void listen() {
        var appender = WriterAppender.newBuilder().setName("records").setTarget(log).build();
        appender.start();
        LoggerConfig logger = new LoggerConfig(LOGGER, Level.INFO, /* additive= */ false);
        logger.addAppender(appender, Level.INFO, null);
        logging.getConfiguration().addLogger(LOGGER, logger);
        logging.updateLoggers();
    }

    @AfterEach
    void stopListening() {
        logging.getConfiguration().removeLogger(LOGGER);
        logging.updateLoggers();
    }

    @Test
    void aBatchJobHasItsRecordHoweverItEndsAndAStreamingJobHasNone() throws Exception {
        try (var cluster = Jobs.startWithPolicy("incremental", Settings.DEFAULTS)) {
            Turnstile turnstile = new Turnstile(scratch);
            JobClient job = hold(cluster, turnstile, Settings.DEFAULTS, "a\n{} \"b\" requests=7");
            long stored = bytesOf(cluster.files().ofSpillway());
            turnstile.open();

            LoggedRecord finished = recordOf(cluster, job);
            assertThat(finished.state()).isEqualTo("FINISHED");
            assertThat(finished.name()).isEqualTo("\"a\\n{} \\\"b\\\" requests=7\"");
            assertThat(finished.get("bytesShuffled")).isCloseTo(SHUFFLED, withinPercentage(1));
            assertThat(finished.figures())
                    .containsEntry("bytesStored", stored)
                    .containsEntry("bytesFreedEarly", stored)
                    .containsEntry("bytesCopied", 0L)
                    .containsEntry("requests", 0L)
                    .containsEntry(
                            "bytesSaved",
                            cluster.metrics().spillway("estimatedLz4BytesWritten") - stored);
            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));

            turnstile = new Turnstile(scratch);
            Settings keeping = Settings.DEFAULTS.with("spillway.release-policy", "scheduler");
            job = hold(cluster, turnstile, keeping, "keeps its data");
            turnstile.open();
            assertUnfreed(recordOf(cluster, job), "FINISHED");

            turnstile = new Turnstile(scratch);
            job = hold(cluster, turnstile, Settings.DEFAULTS, "fails");
            turnstile.fail();
            assertUnfreed(recordOf(cluster, job), "FAILED");

            job = hold(cluster, new Turnstile(scratch), Settings.DEFAULTS, "x".repeat(5000));
            job.cancel().get();
            LoggedRecord cancelled = recordOf(cluster, job);
            assertUnfreed(cancelled, "CANCELED");
            assertThat(cancelled.name()).hasSize(120 + 2);

            assertThatATaskCancelledWhileItWritesCounts(cluster);

            var streaming =
                    cluster.environment(
                            Settings.DEFAULTS.with("execution.runtime-mode", "streaming"));
            Numbers.planExchange(streaming, 100, 2, Turnstile.NO_HOLD);
            var result = streaming.execute();
            assertThat(result.getAllAccumulatorResults()).containsOnlyKeys("count", "hashSum");
            assertThat(log.toString().lines()).hasSize(5);
        }
    }

    private void assertThatATaskCancelledWhileItWritesCounts(EmbeddedCluster cluster)
            throws Exception {
        long before = cluster.metrics().spillway("rawBytesWritten");
        var environment = cluster.environment(Settings.DEFAULTS.with("spillway.codec", "none"));
        Numbers.planExchange(environment, 1L << 40, 1, Turnstile.NO_HOLD);
        JobClient job = environment.executeAsync();
        Await.until("it writes", () -> cluster.metrics().spillway("rawBytesWritten") > before);
        job.cancel().get();

        long shuffled = recordOf(cluster, job).get("bytesShuffled");
        long encoded = cluster.metrics().spillway("rawBytesWritten") - before;
        assertThat(shuffled).isCloseTo(encoded, withinPercentage(1));
    }

    private static void assertUnfreed(LoggedRecord record, String state) {
        assertThat(record.state()).isEqualTo(state);
        assertThat(record.get("bytesShuffled")).isCloseTo(SHUFFLED, withinPercentage(1));
        assertThat(record.get("bytesFreedEarly")).isZero();
    }

    @Test
    void aLostProducerCountsOnceHoweverManyReadItsCopyAndAnOverflowNotAtAll() throws Exception {
        LocalStore store = new LocalStore(scratch.resolve("store"));
        Settings options = store.settings().with("spillway.disk.max-size", "1mb");
        try (var cluster = Jobs.startWithPolicy("scheduler", options)) {
            Turnstile turnstile = new Turnstile(scratch);
            Settings large = Settings.DEFAULTS.with("spillway.codec", "none");
            JobClient job = hold(cluster, turnstile, large, "overflows");
            List<File> objects = objectsIn(store);
            long copied = bytesOf(objects);
            turnstile.open();

            LoggedRecord overflowed = recordOf(cluster, job);
            assertThat(cluster.metrics().spillway("switchesToCopy")).isPositive();
            assertThat(overflowed.get("rerunsAvoided")).isZero();
            assertThat(overflowed.get("bytesCopied")).isEqualTo(copied);
            // Each of the two TaskManagers has also read the lease, once or more.
            assertThat(overflowed.get("requests"))
                    .isGreaterThan(objects.size())
                    .isLessThanOrEqualTo(
                            objects.size() + cluster.metrics().spillway("remoteGets") - 2);
            Jobs.awaitNothingHeld(cluster);

            turnstile = new Turnstile(scratch);
            job = hold(cluster, turnstile, Settings.restarts(10), "loses a host");
            assertThat(cluster.files().ofSpillway()).hasSize(TASKS);
            cluster.replaceTaskManager();
            long lost = TASKS - cluster.files().ofSpillway().size();
            turnstile.open();

            assertThat(recordOf(cluster, job).get("rerunsAvoided")).isPositive().isEqualTo(lost);
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE)).isZero();
            assertThat(job.getJobExecutionResult().get().getAllAccumulatorResults().values())
                    .hasOnlyElementsOfType(Long.class);
        }
    }

    /** Returns when the producers have finished, and the consumers have read nothing. */
    private static JobClient hold(
            EmbeddedCluster cluster, Turnstile at, Settings options, String name) throws Exception {
        var environment = cluster.environment(options);
        Numbers.planExchange(environment, COUNT, TASKS, at.beforeReading());
        JobClient job = environment.executeAsync(name);
        at.awaitArrivals(TASKS);
        return job;
    }

    /** Waits for the line, and compares it with what Flink has archived. */
    private LoggedRecord recordOf(EmbeddedCluster cluster, JobClient job) throws Exception {
        JobID id = job.getJobID();
        job.getJobExecutionResult().handle((result, failure) -> job).get();
        Await.until("the record is logged", () -> log.toString().contains(id.toString()));
        LoggedRecord record = LoggedRecord.of(id, log.toString());
        Map<String, String> archived =
                Stream.of(cluster.graph(id).getAccumulatorResultsStringified())
                        .collect(
                                toMap(
                                        StringifiedAccumulatorResult::getName,
                                        StringifiedAccumulatorResult::getValue));
        record.assertSameAs(archived);
        return record;
    }

    static List<File> objectsIn(LocalStore store) {
        return store.files().stream().filter(file -> !file.getName().equals("lease")).toList();
    }

    static long bytesOf(List<File> files) {
        return files.stream().mapToLong(File::length).sum();
    }
}
