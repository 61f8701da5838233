package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Exchanges that are not blocking stay with Flink, on a cluster that has Spillway switched on. */
class OtherExchangesTest {
    private static final int COUNT = 40_000;

    @ParameterizedTest(name = "unaligned: {0}")
    @ValueSource(booleans = {false, true})
    void aStreamingJobTakesCheckpointsAndEnds(boolean unaligned) throws Exception {
        Settings streaming =
                Settings.DEFAULTS
                        .with("execution.runtime-mode", "streaming")
                        .with("execution.checkpointing.interval", "50ms")
                        .with("execution.checkpointing.unaligned.enabled", unaligned);
        try (EmbeddedCluster cluster = EmbeddedCluster.start(Settings.SPILLWAY)) {
            var environment = cluster.environment(streaming);
            var source =
                    new DataGeneratorSource<>(
                            number -> number,
                            COUNT,
                            RateLimiterStrategy.perCheckpoint(COUNT / 4),
                            Types.LONG);
            Tally.take(
                    environment
                            .fromSource(source, WatermarkStrategy.noWatermarks(), "paced")
                            .setParallelism(2)
                            .keyBy(number -> number),
                    4);

            JobExecutionResult result = environment.execute();

            assertThat(Tally.of(result)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            var checkpoints =
                    cluster.graph(result.getJobID()).getCheckpointStatsSnapshot().getCounts();
            assertThat(checkpoints.getNumberOfCompletedCheckpoints()).isGreaterThanOrEqualTo(3);
            assertThat(cluster.metrics().restarts(result.getJobID())).isZero();
            assertThat(cluster.metrics().spillway("rawBytesWritten")).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"ALL_EXCHANGES_HYBRID_FULL", "ALL_EXCHANGES_HYBRID_SELECTIVE"})
    void aHybridShuffleJobEnds(String mode) throws Exception {
        try (EmbeddedCluster cluster =
                EmbeddedCluster.start(
                        Settings.SPILLWAY.with("execution.batch-shuffle-mode", mode))) {
            var environment = cluster.environment();
            Tally.take(Numbers.scatter(Numbers.upTo(environment, COUNT, 3)), 4);

            assertThat(Tally.of(environment.execute())).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(cluster.metrics().spillway("rawBytesWritten")).isZero();
        }
    }
}
