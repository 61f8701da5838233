package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.runtime.executiongraph.IOMetrics;
import org.apache.flink.streaming.api.datastream.CachedDataStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.CoMapFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class DataStreamJobsTest extends OnBothShuffles {
    private static final long COUNT = 200_000;
    private static final int PRODUCERS = 3;
    private static final int CONSUMERS = 4;

    @AfterEach
    void nothingStaysAfterTheJob() throws Exception {
        Jobs.awaitNothingHeld(spillway);
    }

    static Stream<Arguments> exchanges() {
        return Stream.of(
                exchange(
                        "keyBy",
                        1000,
                        numbers -> numbers.keyBy(number -> number % 1000).reduce(Math::max)),
                exchange("rebalance", COUNT, DataStream::rebalance),
                exchange("rescale", COUNT, DataStream::rescale),
                exchange("broadcast", COUNT * CONSUMERS, DataStream::broadcast),
                exchange(
                        "union",
                        COUNT + 5000,
                        numbers -> numbers.union(more(numbers, 5000)).rebalance()),
                exchange(
                        "two inputs",
                        COUNT + 5000 * CONSUMERS,
                        numbers ->
                                numbers.rebalance()
                                        .connect(more(numbers, 5000).broadcast())
                                        .map(new NegateSecond())
                                        .setParallelism(CONSUMERS)),
                exchange(
                        "two keyed inputs",
                        COUNT + 5000,
                        numbers ->
                                numbers.connect(more(numbers, 5000))
                                        .keyBy(number -> number, number -> number)
                                        .map(new NegateSecond())),
                exchange(
                        "one of two inputs empty",
                        COUNT,
                        numbers ->
                                numbers.rebalance()
                                        .connect(more(numbers, 0).rebalance())
                                        .map(new NegateSecond())));
    }

    @ParameterizedTest
    @MethodSource("exchanges")
    void givesTheSameRecordsAsFlinksShuffle(long records, UnaryOperator<DataStream<Long>> exchange)
            throws Exception {
        Tally expected = Tally.of(run(flink, COUNT, exchange));

        assertThat(expected.count()).isEqualTo(records);
        assertThat(Tally.of(Jobs.throughSpillway(spillway, () -> run(spillway, COUNT, exchange))))
                .isEqualTo(expected);
    }

    @Test
    void anEmptyInputGivesAnEmptyResult() throws Exception {
        long releasedBefore = spillway.metrics().spillway("releasedByScheduler");

        assertThat(Tally.of(run(spillway, 0, DataStream::rebalance)).count()).isZero();

        Jobs.awaitNothingHeld(spillway);
        assertThat(spillway.metrics().spillway("releasedByScheduler"))
                .isEqualTo(releasedBefore + PRODUCERS);
    }

    @Test
    void consumersOnTheOtherTaskManagerReadOverNetty() throws Exception {
        long remoteBefore = spillway.metrics().remoteBytes();
        long readBefore = spillway.metrics().spillway("storedBytesRead");

        run(spillway, COUNT, Numbers::scatter);

        long read = spillway.metrics().spillway("storedBytesRead") - readBefore;
        assertThat(spillway.metrics().remoteBytes() - remoteBefore).isGreaterThan(read / 10);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theTasksReportTheSameInputAndOutputAsOnFlinksShuffle(boolean broadcast) throws Exception {
        UnaryOperator<DataStream<Long>> exchange =
                broadcast ? DataStream::broadcast : Numbers::scatter;
        var expected = flink.graph(run(flink, COUNT, exchange).getJobID());
        var actual = spillway.graph(run(spillway, COUNT, exchange).getJobID());

        for (String operator : List.of(Numbers.SOURCE, Tally.OPERATOR)) {
            assertThat(
                            Jobs.tasks(actual, operator)
                                    .map(
                                            task ->
                                                    Traffic.of(
                                                            task.getCurrentExecutionAttempt()
                                                                    .getIOMetrics())))
                    .isNotEmpty()
                    .containsExactlyElementsOf(
                            Jobs.tasks(expected, operator)
                                    .map(
                                            task ->
                                                    Traffic.of(
                                                            task.getCurrentExecutionAttempt()
                                                                    .getIOMetrics()))
                                    .toList());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"scheduler", "consumed"})
    void aCachedStreamServesLaterJobsUntilItIsInvalidated(String policy) throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, Settings.DEFAULTS)) {
            var environment = cluster.environment();
            CachedDataStream<Long> cached = Numbers.upTo(environment, COUNT, PRODUCERS).cache();
            Tally.take(cached, PRODUCERS);
            Jobs.throughSpillway(cluster, environment::execute);

            for (int laterJob = 0; laterJob < 2; laterJob++) {
                long decodedBefore = cluster.metrics().spillway("rawBytesDecoded");
                Tally.take(cached, PRODUCERS);
                JobExecutionResult result = environment.execute();

                assertThat(Tally.of(result)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
                assertThat(Jobs.tasks(cluster.graph(result.getJobID()), Numbers.SOURCE)).isEmpty();
                assertThat(cluster.metrics().spillway("rawBytesDecoded"))
                        .isGreaterThan(decodedBefore + COUNT * Long.BYTES);
            }

            assertThat(cluster.files().ofSpillway()).isNotEmpty();
            cached.invalidate();
            Jobs.awaitNothingHeld(cluster);
        }
    }

    private static JobExecutionResult run(
            EmbeddedCluster cluster, long count, UnaryOperator<DataStream<Long>> exchange)
            throws Exception {
        var environment = cluster.environment();
        Tally.take(exchange.apply(Numbers.upTo(environment, count, PRODUCERS)), CONSUMERS);
        return environment.execute();
    }

    private static Arguments exchange(
            String name, long records, UnaryOperator<DataStream<Long>> exchange) {
        return argumentSet(name, records, exchange);
    }

    private static DataStream<Long> more(DataStream<Long> sibling, long count) {
        return Numbers.upTo(sibling.getExecutionEnvironment(), count, 2);
    }

    private record Traffic(long recordsIn, long bytesIn, long recordsOut, long bytesOut) {
        static Traffic of(IOMetrics metrics) {
            return new Traffic(
                    metrics.getNumRecordsIn(),
                    metrics.getNumBytesIn(),
                    metrics.getNumRecordsOut(),
                    metrics.getNumBytesOut());
        }
    }

    /** Makes it show in the tally if a record arrives at the wrong input. */
    private static final class NegateSecond implements CoMapFunction<Long, Long, Long> {
        private static final long serialVersionUID = 1;

        @Override
        public Long map1(Long number) {
            return number;
        }

        @Override
        public Long map2(Long number) {
            return -number;
        }
    }
}
