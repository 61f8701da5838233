package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The restarts that release by consumption costs do not grow with the number of producers. */
class RestartCountTest {
    private static final long COUNT = 200_000;
    private static final int PRODUCERS = 8;
    private static final int MANY_PRODUCERS = 50;
    private static final int MAX_RESTARTS = 4;

    @TempDir private Path scratch;

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void aFailedConsumerOfManyProducersCostsFewRestarts(String policy) throws Exception {
        assertFewRestarts(policy, MANY_PRODUCERS, Numbers::scatter);
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void aConsumedStageFurtherUpstreamStillCostsFewRestarts(String policy) throws Exception {
        assertFewRestarts(
                policy,
                PRODUCERS,
                numbers ->
                        Numbers.scatter(
                                numbers.rebalance()
                                        .map(number -> number)
                                        .setParallelism(MANY_PRODUCERS)));
    }

    @Test
    void aConsumerThatFailsWhenOnlySomeOfItsInputIsFreedCostsFewRestarts() throws Exception {
        try (EmbeddedCluster cluster =
                Jobs.startWithPolicy("incremental", Settings.restarts(MAX_RESTARTS))) {
            Turnstile secondConsumer = new Turnstile(scratch, 1);
            Turnstile firstConsumer = new Turnstile(scratch);
            long count = 10 * COUNT;
            var environment = cluster.environment();
            // The first consumer gets all that half of the producers have, and reads most of it.
            Tally.take(
                    Numbers.upTo(environment, count, PRODUCERS)
                            .partitionCustom(
                                    (Long key, int consumers) -> key < count / 2 ? 0 : 1,
                                    number -> number)
                            .map(secondConsumer.beforeReading())
                            .setParallelism(2)
                            .map(firstConsumer.atRecord(3 * count / 8))
                            .setParallelism(2),
                    2);
            JobClient job = environment.executeAsync();
            firstConsumer.awaitArrivals(1);
            Await.until("some is freed", () -> cluster.metrics().spillway("bytesFreedEarly") > 0);

            firstConsumer.fail();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(count));
            Jobs.awaitNothingHeld(cluster);
        }
    }

    /** Each of them would fail on its own, so no sweep could join their restarts. */
    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void theSecondConsumersOfAPointwiseResultCostNoRestart(String policy) throws Exception {
        Settings slotsForAll = Settings.DEFAULTS.with("taskmanager.numberOfTaskSlots", PRODUCERS);
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, slotsForAll)) {
            Turnstile early = new Turnstile(scratch);
            Turnstile late = new Turnstile(scratch);
            var environment = cluster.environment();
            DataStream<Long> shared = Numbers.upTo(environment, COUNT, PRODUCERS).rescale();
            Tally.take(shared.map(early.afterReading()).setParallelism(PRODUCERS), PRODUCERS);
            Tally.take(shared.map(late.beforeReading()).setParallelism(PRODUCERS), PRODUCERS);
            JobClient job = environment.executeAsync();
            early.awaitArrivals(PRODUCERS);

            early.open();
            late.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT).times(2));
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @Test
    void aFailedPointwiseConsumerCostsOneRestartAndNoRerun() throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy("incremental", Settings.restarts(1))) {
            Turnstile turnstile = new Turnstile(scratch);
            JobClient job =
                    startHeldAfterReading(cluster, PRODUCERS, DataStream::rescale, turnstile);

            turnstile.fail();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE)).isZero();
            Jobs.awaitNothingHeld(cluster);
        }
    }

    private void assertFewRestarts(
            String policy, int sources, UnaryOperator<DataStream<Long>> exchanges)
            throws Exception {
        try (EmbeddedCluster cluster =
                Jobs.startWithPolicy(policy, Settings.restarts(MAX_RESTARTS))) {
            Turnstile turnstile = new Turnstile(scratch);
            JobClient job = startHeldAfterReading(cluster, sources, exchanges, turnstile);
            Await.until(
                    "all its input is freed",
                    () -> cluster.metrics().spillway("livePartitions") == 0);

            turnstile.fail();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(cluster.metrics().restarts(job.getJobID()))
                    .isBetween(1L, (long) MAX_RESTARTS);
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE))
                    .isEqualTo(sources);
            Jobs.awaitNothingHeld(cluster);
        }
    }

    /** Returns when the job's one consumer has read everything. */
    private static JobClient startHeldAfterReading(
            EmbeddedCluster cluster,
            int sources,
            UnaryOperator<DataStream<Long>> exchanges,
            Turnstile turnstile)
            throws Exception {
        var environment = cluster.environment();
        Tally.take(
                exchanges
                        .apply(Numbers.upTo(environment, COUNT, sources))
                        .map(turnstile.afterReading())
                        .setParallelism(1),
                1);
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(1);
        return job;
    }
}
