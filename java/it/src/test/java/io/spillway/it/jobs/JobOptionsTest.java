package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs with options of their own, on one cluster that has a remote folder and the defaults. */
class JobOptionsTest {
    private static final long COUNT = 200_000;
    private static final int MAX_RESTARTS = 4;
    private static final Settings NO_COPY =
            Settings.DEFAULTS.with("spillway.remote.enabled", false);

    @TempDir private static Path remote;
    @AutoClose private static EmbeddedCluster cluster;
    @TempDir private Path scratch;

    @BeforeAll
    static void startCluster() throws Exception {
        cluster =
                Jobs.startWithPolicy(
                        "scheduler",
                        Settings.restarts(MAX_RESTARTS)
                                .with("spillway.remote.dir", remote.toUri()));
    }

    @AfterEach
    void nothingStays() throws Exception {
        Jobs.awaitNothingHeld(cluster);
    }

    @Test
    void aJobChoosesItsCodec() throws Exception {
        long plain =
                growthOf("storedBytesWritten", Settings.DEFAULTS.with("spillway.codec", "none"));

        assertThat(plain).isGreaterThan(COUNT * Long.BYTES);
        assertThat(growthOf("storedBytesWritten", Settings.DEFAULTS)).isLessThan(plain / 2);
    }

    @Test
    void aJobChoosesWhetherItIsCopied() throws Exception {
        assertThat(growthOf("remoteBytesWritten", NO_COPY)).isZero();
        assertThat(growthOf("remoteBytesWritten", Settings.DEFAULTS)).isPositive();
    }

    @Test
    void aJobsOwnReleasePolicyCostsFewRestartsWithoutACopy() throws Exception {
        int producers = 12;
        Turnstile turnstile = new Turnstile(scratch);
        JobClient job =
                start(
                        NO_COPY.with("spillway.release-policy", "consumed"),
                        producers,
                        turnstile.afterReading());
        turnstile.awaitArrivals(1);
        Await.until("its input is freed", () -> cluster.metrics().spillway("livePartitions") == 0);

        turnstile.fail();

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE))
                .isEqualTo(producers);
    }

    @ParameterizedTest
    @CsvSource({
        "spillway.remote.enabled, no, 'true, false'",
        "spillway.remote.enable, false, Did you mean spillway.remote.enabled?",
        "spilway.remote.enabled, false, Did you mean spillway.remote.enabled?",
        "spillway.codec, lz4, 'auto, fast, small, none'",
        "spillway.release-policy, eager, 'scheduler, consumed, incremental'"
    })
    void aMistakeFailsItsJobAtOnceAndBeforeAnythingIsStored(String key, String value, String remedy)
            throws Exception {
        long written = cluster.metrics().spillway("rawBytesWritten");
        long copied = cluster.metrics().spillway("remoteBytesWritten");

        JobClient job = start(Settings.DEFAULTS.with(key, value), 4, Turnstile.NO_HOLD);

        assertThat(Jobs.failure(job)).contains(key, remedy);
        assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), "")).isZero();
        assertThat(cluster.metrics().spillway("rawBytesWritten")).isEqualTo(written);
        assertThat(cluster.metrics().spillway("remoteBytesWritten")).isEqualTo(copied);
        assertThat(growthOf("rawBytesWritten", Settings.DEFAULTS)).as("the next job").isPositive();
    }

    @Test
    void aMistakeDoesNotFailAJobThatSpillwayHasNoPartIn() throws Exception {
        Settings streaming =
                Settings.DEFAULTS
                        .with("execution.runtime-mode", "streaming")
                        .with("spillway.codec", "lz4");
        assertThat(growthOf("rawBytesWritten", streaming)).isZero();
    }

    /**
     * Each source is a result of its own, so a job that took them for copied finds out one by one.
     */
    @Test
    void aJobWithoutACopyRestartsOnceForALostTaskManager() throws Exception {
        int sources = 12;
        // Failures within the pause count as one restart, and the JobManager notices the loss.
        Settings patient =
                Settings.DEFAULTS
                        .with("restart-strategy.type", "exponential-delay")
                        .with("restart-strategy.exponential-delay.initial-backoff", "2s")
                        .with(
                                "restart-strategy.exponential-delay.attempts-before-reset-backoff",
                                1);
        try (var own =
                Jobs.startWithPolicy(
                        "scheduler", patient.with("spillway.remote.dir", remote.toUri()))) {
            Turnstile turnstile = new Turnstile(scratch);
            var environment = own.environment(NO_COPY);
            DataStream<Long> union = Numbers.upTo(environment, COUNT, 1);
            for (int more = 1; more < sources; more++) {
                union = union.union(Numbers.upTo(environment, COUNT, 1));
            }
            Tally.take(Numbers.scatter(union).map(turnstile.beforeReading()).setParallelism(4), 4);
            JobClient job = environment.executeAsync();
            turnstile.awaitArrivals(4);
            own.flink().terminateTaskManager(0).get();
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT).times(sources));
            assertThat(Jobs.rerunTasks(own.graph(job.getJobID()), Numbers.SOURCE)).isGreaterThan(1);
            assertThat(own.metrics().spillway("remoteBytesWritten")).isZero();
        }
    }

    private static long growthOf(String gauge, Settings options) throws Exception {
        long before = cluster.metrics().spillway(gauge);
        assertThat(Jobs.tally(start(options, 4, number -> number)))
                .isEqualTo(Tally.ofNumbersUpTo(COUNT));
        return cluster.metrics().spillway(gauge) - before;
    }

    private static JobClient start(Settings options, int producers, MapFunction<Long, Long> reader)
            throws Exception {
        var environment = cluster.environment(options);
        Tally.take(
                Numbers.scatter(Numbers.upTo(environment, COUNT, producers))
                        .map(reader)
                        .setParallelism(1),
                1);
        return environment.executeAsync();
    }
}
