package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.PartitionNotFoundException;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The scheduler releases a finished partition, whatever its consumers are doing. */
class SchedulerReleaseTest {
    /** Far more than the credit of a remote channel, so that its consumer does stall the view. */
    private static final int STALLING_KIB = 4096;

    @RegisterExtension final Nodes nodes = new Nodes();

    @ParameterizedTest
    @EnumSource
    void aStalledConsumerPinsNoFileAndKeepsItsBuffer(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 2, STALLING_KIB);
        InputGate gate = pair.consumer().openGate(sample.output(), 0, 0);
        Buffer held = GateReader.next(gate).getBuffer();
        ByteBuffer before = copyOf(held);
        assertThat(pair.producer().files().list()).hasSize(1);

        sample.output().release();

        pair.assertNoPartitions();
        // Other data now passes through whatever memory the release has freed.
        Sample other = Sample.write(pair.producer(), 1, STALLING_KIB);
        other.assertReadBy(pair.consumer(), 0);
        other.output().release();
        assertThat(copyOf(held)).isEqualTo(before);
        held.recycleBuffer();
        assertThatThrownBy(() -> drain(gate)).isInstanceOf(PartitionException.class);
        assertThat(gate.isFinished()).isFalse();
        gate.close();
        pair.assertNothingLeft();
        assertThat(pair.producer().gauge("releasedByScheduler")).isEqualTo(2);
        assertThat(pair.producer().gauge("releasedByConsumption")).isZero();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "LOCAL_MMAP"})
    void aBufferInNettysHandsOutlivesTheReleaseAndTheNextReadFails(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 1, STALLING_KIB);
        ResultSubpartitionView view = Views.open(sample.output(), 0, ignored -> {});
        Buffer held = Views.nextData(view);
        ByteBuffer before = copyOf(held);
        Throwable cause = new Exception("The job was cancelled");

        sample.output()
                .partition()
                .getPartitionManager()
                .releasePartition(sample.output().id(), cause);

        pair.assertNoPartitions();
        Sample other = Sample.write(pair.producer(), 1, STALLING_KIB);
        other.assertReadBy(pair.consumer(), 0);
        other.output().release();
        assertThat(copyOf(held)).isEqualTo(before);
        // A failure travels in the stream, and the consumer's gate turns it into an exception.
        assertThat(Views.nextText(view)).contains(cause.getMessage());
        assertThat(view.getNextBuffer().buffer().getDataType())
                .isEqualTo(Buffer.DataType.END_OF_PARTITION);
        assertThat(view.getNextBuffer()).isNull();
        held.recycleBuffer();
        view.releaseAllResources();
        pair.assertNothingLeft();
    }

    @Test
    @EnabledIfSystemProperty(named = "test.flink", matches = "1\\.20")
    void flinksHashShuffleWaitsForAStalledConsumerAndSpillwayDoesNot() throws Exception {
        String sortShuffleFrom = "taskmanager.network.sort-shuffle.min-parallelism";
        ShuffleNode flink = nodes.start(Nodes.FLINK.with(sortShuffleFrom, 100));
        ShuffleNode spillway = nodes.start(SPILLWAY.with(sortShuffleFrom, 100));

        InputGate stalledOnFlink = releaseUnderAStalledConsumer(flink);
        InputGate stalledOnSpillway = releaseUnderAStalledConsumer(spillway);

        eventually(() -> assertThat(spillway.files().areGone()).isTrue());
        assertThat(flink.files().list()).hasSize(1);
        assertThat(flink.files().descriptors()).isNotEmpty();
        stalledOnFlink.close();
        assertThat(flink.files().areGone()).isTrue();
        stalledOnSpillway.close();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "LOCAL_MMAP"})
    void aPartitionThatNobodyReadLeavesNothingUnderAnyPolicy(Route route) throws Exception {
        for (String policy : List.of("scheduler", "consumed", "incremental")) {
            Pair pair =
                    nodes.start(
                            route,
                            SPILLWAY.with("spillway.release-policy", policy)
                                    .with("spillway.codec", "none"));
            Output output = Sample.write(pair.producer(), 4, 300).output();
            assertThat(pair.producer().gauge("diskBytesInUse")).isGreaterThan(1200 << 10);

            pair.producer().environment().releasePartitionsLocally(List.of(output.id()));
            output.partition().release();
            output.partition().release();

            pair.assertNothingLeft();
            assertThat(pair.producer().gauge("releasedByScheduler")).as(policy).isOne();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "LOCAL_MMAP"})
    void aListenerMayCallBackIntoThePartitionDuringTheRelease(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Output output = Sample.write(pair.producer(), 2, 300).output();
        CompletableFuture<Void> calledBack = new CompletableFuture<>();
        ResultSubpartitionView sibling = Views.open(output, 1, ignored -> {});
        ResultSubpartitionView listening =
                Views.open(
                        output,
                        0,
                        view -> {
                            if (!output.partition().isReleased()) {
                                return;
                            }
                            try {
                                view.getAvailabilityAndBacklog(true);
                                view.releaseAllResources();
                                sibling.releaseAllResources();
                                output.release();
                                output.partition().release();
                                assertThatThrownBy(() -> Views.open(output, 1, ignored -> {}))
                                        .isInstanceOf(PartitionNotFoundException.class);
                                calledBack.complete(null);
                            } catch (Exception | AssertionError e) {
                                calledBack.completeExceptionally(e);
                            }
                        });

        // The store holds a listener weakly, so the view alone must keep it.
        System.gc();
        CompletableFuture.runAsync(output::release).get(20, TimeUnit.SECONDS);

        calledBack.get(20, TimeUnit.SECONDS);
        assertThat(listening.isReleased()).isTrue();
        pair.assertNothingLeft();
    }

    @ParameterizedTest
    @EnumSource
    void aConsumerThatComesAfterTheReleaseFindsNothing(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Output output = Sample.write(pair.producer(), 1, 1).output();

        output.release();

        assertThatThrownBy(() -> Received.all(pair.consumer().openGate(output, 0, 0)))
                .isInstanceOfSatisfying(
                        PartitionException.class,
                        failure -> assertThat(failure.getPartitionId()).isEqualTo(output.id()));
        pair.assertNothingLeft();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "LOCAL_MMAP"})
    void aTaskManagerThatStopsReleasesWhatItHolds(Route route) throws Exception {
        ShuffleNode node = nodes.start(route, SPILLWAY).producer();
        Output finished = Sample.write(node, 1, STALLING_KIB).output();
        ResultSubpartitionView view = Views.open(finished, 0, ignored -> {});
        Buffer held = Views.nextData(view);
        ByteBuffer before = copyOf(held);
        Sample unfinished = new Sample(node.createOutput(2), 1024);
        unfinished.emitAll();

        node.environment().close();

        eventually(() -> assertThat(node.files().areGone()).isTrue());
        assertThat(Views.nextText(view)).contains("was released");
        view.releaseAllResources();
        assertThat(copyOf(held)).isEqualTo(before);
        held.recycleBuffer();
        assertThatThrownBy(unfinished.output()::finish).isInstanceOf(Exception.class);
        unfinished.output().partition().close();
    }

    private static InputGate releaseUnderAStalledConsumer(ShuffleNode node) throws Exception {
        Output output = Sample.write(node, 1, STALLING_KIB).output();
        InputGate gate = node.openGate(output, 0, 0);
        GateReader.next(gate).getBuffer().recycleBuffer();
        output.release();
        return gate;
    }

    /** Data that had reached the consumer's side before the release may still come first. */
    private static void drain(InputGate gate) throws Exception {
        while (true) {
            GateReader.next(gate).getBuffer().recycleBuffer();
        }
    }

    private static ByteBuffer copyOf(Buffer buffer) {
        assertThat(buffer.readableBytes()).isPositive();
        return ByteBuffer.allocate(buffer.readableBytes())
                .put(buffer.getNioBufferReadable())
                .flip();
    }
}
