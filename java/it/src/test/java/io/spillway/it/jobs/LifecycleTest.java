package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How TaskManagers start, and what jobs leave behind on them. */
class LifecycleTest {
    private static final long COUNT = 1_000_000;
    private static final int TASKS = 4;

    /** Encoded, these numbers fit a gate's buffers, and no view would still be open. */
    private static final Settings UNENCODED = Settings.DEFAULTS.with("spillway.codec", "none");

    @TempDir private Path scratch;

    @ParameterizedTest
    @CsvSource({
        "spillway.release-policy, scheduler consumed incremental",
        "spillway.codec, auto fast small none",
        "spillway.read-mode, pread mmap"
    })
    void aBadOptionStopsTheTaskManagerWithTheAllowedValues(String key, String allowed) {
        assertThatThrownBy(
                        () ->
                                EmbeddedCluster.start(Settings.SPILLWAY.with(key, "nonsense"))
                                        .close())
                .satisfies(
                        failure ->
                                assertThat(Jobs.messages(failure))
                                        .contains(key, "nonsense")
                                        .contains(allowed.split(" ")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"scheduler", "consumed", "incremental"})
    void aJobCancelledWhileReadingLeavesNothing(String policy) throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, UNENCODED)) {
            JobClient job = holdWhileReading(cluster, new Turnstile(scratch));

            job.cancel().get();

            Jobs.awaitNothingHeld(cluster);
        }
    }

    @Test
    void aJobThatFailsWhileReadingLeavesNothing() throws Exception {
        try (EmbeddedCluster cluster = EmbeddedCluster.start(Settings.SPILLWAY.with(UNENCODED))) {
            Turnstile turnstile = new Turnstile(scratch);
            JobClient job = holdWhileReading(cluster, turnstile);

            turnstile.fail();

            assertThat(Jobs.failure(job)).contains("on purpose");
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @Test
    void aJobCancelledWhileWritingLeavesNothing() throws Exception {
        try (EmbeddedCluster cluster = EmbeddedCluster.start(Settings.SPILLWAY.with(UNENCODED))) {
            var environment = cluster.environment();
            Tally.take(Numbers.scatter(Numbers.upTo(environment, 1L << 40, 1)), TASKS);
            JobClient job = environment.executeAsync();
            Await.until("the producer has a file", () -> !cluster.files().ofSpillway().isEmpty());

            job.cancel().get();

            Jobs.awaitNothingHeld(cluster);
        }
    }

    private static JobClient holdWhileReading(EmbeddedCluster cluster, Turnstile turnstile)
            throws Exception {
        var environment = cluster.environment();
        Numbers.planExchange(environment, COUNT, TASKS, turnstile.atRecord(100));
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(TASKS);
        assertThat(cluster.files().ofSpillway()).hasSize(TASKS);
        assertThat(cluster.metrics().spillway("livePartitions")).isEqualTo(TASKS);
        assertThat(cluster.metrics().spillway("liveViews")).isPositive();
        return job;
    }
}
