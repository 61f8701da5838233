package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static org.apache.flink.runtime.io.network.partition.ResultPartitionType.BLOCKING;
import static org.apache.flink.runtime.io.network.partition.ResultPartitionType.BLOCKING_PERSISTENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.OutputSpec;
import java.util.List;
import java.util.Optional;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The policies that free a partition without the scheduler. */
@ParameterizedClass
@EnumSource
class ReleaseByConsumptionTest {
    /** More than a remote channel takes in before its consumer reads. */
    private static final int KIB_EACH = 1024;

    @RegisterExtension final Nodes nodes = new Nodes();
    private final Route route;
    private Pair pair;

    ReleaseByConsumptionTest(Route route) {
        this.route = route;
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void theLastReaderFreesThePartitionAndFlinkForgetsIt(String policy) throws Exception {
        Sample sample = write(policy, 3);
        sample.assertReadBy(pair.consumer(), 0);
        assertKept(sample.output());

        Received rest = Received.all(pair.consumer().openGate(sample.output(), 1, 2));

        sample.assertWhole(rest, 1, 2);
        assertReleasedByConsumption(sample.output());
        // The scheduler's release still comes, when the job no longer needs the result.
        sample.output().release();
        assertReleasedByConsumption(sample.output());
    }

    @Test
    void theDefaultPolicyKeepsAConsumedPartitionForRetries() throws Exception {
        pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 1, KIB_EACH);

        sample.assertReadBy(pair.consumer(), 0);

        assertKept(sample.output());
        sample.assertReadBy(pair.consumer(), 0);
    }

    @Test
    void aSubpartitionThatIsReadThreeTimesCountsOnce() throws Exception {
        Sample sample = write("consumed", 2);

        for (int time = 0; time < 3; time++) {
            sample.assertReadBy(pair.consumer(), 0);
        }

        assertKept(sample.output());
        sample.assertReadBy(pair.consumer(), 1);
        assertReleasedByConsumption(sample.output());
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void aConsumerThatGaveUpEarlyCanReadAgain(String policy) throws Exception {
        Sample sample = write(policy, 1);

        new Received(pair.consumer().openGate(sample.output(), 0, 0)).readOne().close();

        assertKept(sample.output());
        sample.assertReadBy(pair.consumer(), 0);
        assertReleasedByConsumption(sample.output());
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void anOpenViewKeepsItsDataWhileAnotherReadsToTheEnd(String policy) throws Exception {
        Sample sample = write(policy, 1);

        try (Received slow = new Received(pair.consumer().openGate(sample.output(), 0, 0))) {
            slow.readOne();
            sample.assertReadBy(pair.consumer(), 0);
            eventually(() -> assertThat(pair.producer().gauge("liveViews")).isOne());
            sample.assertWhole(slow.readRest(), 0, 0);
        }

        assertReleasedByConsumption(sample.output());
    }

    @Test
    void incrementalFreesAConsumedSubpartitionAndALateReaderGetsNoZeros() throws Exception {
        Sample sample = write("incremental", 2);
        long fileBytes = pair.producer().gauge("diskBytesInUse");

        sample.assertReadBy(pair.consumer(), 0);

        eventually(
                () -> {
                    long freed = pair.producer().gauge("bytesFreedEarly");
                    assertThat(freed).isBetween(fileBytes * 45 / 100, fileBytes / 2);
                    assertThat(pair.producer().gauge("diskBytesInUse"))
                            .isCloseTo(fileBytes - freed, within(8192L));
                });
        assertALateReaderLearnsWhy(sample);
        sample.assertReadBy(pair.consumer(), 1);
        assertReleasedByConsumption(sample.output());
    }

    @Test
    void aReaderThatComesAfterTheReleaseLearnsWhy() throws Exception {
        Sample sample = write("consumed", 1);
        sample.assertReadBy(pair.consumer(), 0);
        assertReleasedByConsumption(sample.output());

        assertALateReaderLearnsWhy(sample);
    }

    @Test
    void cachedAndBroadcastResultsWaitForTheScheduler() throws Exception {
        pair = nodes.start(route, SPILLWAY.with("spillway.release-policy", "incremental"));
        for (OutputSpec spec :
                List.of(
                        new OutputSpec(BLOCKING_PERSISTENT, 1, false),
                        new OutputSpec(BLOCKING, 1, true))) {
            Output output = pair.producer().createOutput(spec);
            output.broadcast(new byte[100]);
            output.finish();

            for (int time = 0; time < 2; time++) {
                assertThat(Received.all(pair.consumer().openGate(output, 0, 0)).records())
                        .hasSize(1);
                assertKept(output);
            }
            output.release();
            pair.assertNothingLeft();
        }
    }

    @Test
    void jobRecoveryHearsOnlyOfWholePartitions() throws Exception {
        Sample sample = write("incremental", 3);
        assertThat(reportedSubpartitions(sample)).contains(3);

        sample.assertReadBy(pair.consumer(), 0);

        eventually(() -> assertThat(reportedSubpartitions(sample)).isEmpty());
    }

    private Optional<Integer> reportedSubpartitions(Sample sample) {
        return pair.producer()
                .environment()
                .getMetricsIfPartitionOccupyingLocalResource(sample.output().id())
                .map(sizes -> sizes.getPartitionBytes().getSubpartitionBytes().length);
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void dataThatWasAllSentButNeverReceivedIsKept(String policy) throws Exception {
        pair = nodes.start(route, SPILLWAY.with("spillway.release-policy", policy));
        Sample sample = Sample.write(pair.producer(), 1, 10);

        try (Received consumer = new Received(pair.consumer().openGate(sample.output(), 0, 0))) {
            consumer.readOne();
            assertThat(pair.producer().gauge("storedBytesRead"))
                    .isGreaterThan(pair.producer().gauge("diskBytesInUse") - 1000);
        }

        assertKept(sample.output());
        sample.assertReadBy(pair.consumer(), 0);
        assertReleasedByConsumption(sample.output());
    }

    private Sample write(String policy, int subpartitions) throws Exception {
        pair = nodes.start(route, SPILLWAY.with("spillway.release-policy", policy));
        return Sample.write(pair.producer(), subpartitions, KIB_EACH);
    }

    private void assertKept(Output output) {
        pair.assertIdle();
        assertThat(pair.producer().gauge("releasedByConsumption")).isZero();
        assertThat(pair.producer().holds(output)).isTrue();
        assertThat(pair.producer().files().list()).hasSize(1);
    }

    private void assertReleasedByConsumption(Output output) {
        pair.assertNothingLeft();
        assertThat(output.partition().isReleased()).isTrue();
        assertThat(pair.producer().gauge("releasedByConsumption")).isOne();
        assertThat(pair.producer().gauge("releasedByScheduler")).isZero();
    }

    private void assertALateReaderLearnsWhy(Sample sample) {
        assertThatThrownBy(() -> sample.assertReadBy(pair.consumer(), 0))
                .isInstanceOfSatisfying(
                        PartitionException.class,
                        late -> assertThat(late.getPartitionId()).isEqualTo(sample.output().id()))
                .hasStackTraceContaining("spillway.release-policy")
                .hasStackTraceContaining("restart-strategy.type");
    }
}
