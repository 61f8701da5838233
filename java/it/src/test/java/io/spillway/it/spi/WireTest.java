package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.flink.wire.MissingInputsException;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.netty.exception.TransportException;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens between two TaskManagers: bytes that change, and a host that says nothing. */
class WireTest {
    private static final int TIMEOUT_MILLIS = 1000;
    private static final int ENTRY_HEADER_BYTES = 8;
    private static final byte FRAMES = 1;
    private static final byte EVENT = 2;

    @RegisterExtension final Nodes nodes = new Nodes();
    @AutoClose private Wire wire;
    private ShuffleNode producer;
    private ShuffleNode consumer;
    private List<Sample> samples;

    /** Each has one frame for each of its two subpartitions. */
    @BeforeEach
    void writeThreePartitions() throws Exception {
        producer = nodes.start(SPILLWAY);
        consumer = nodes.start(SPILLWAY.with("heartbeat.timeout", TIMEOUT_MILLIS + "ms"));
        samples = new ArrayList<>();
        for (int index = 0; index < 3; index++) {
            samples.add(Sample.write(producer, 2, 2));
        }
        wire = new Wire(samples.get(0).output());
        // Afterwards the files are open, so that one buffer holds a whole stream.
        assertWhole(Received.all(open(0)), 0);
    }

    @Test
    void aFrameOfAnotherRangeRerunsTheProducer() throws Exception {
        AtomicReference<byte[]> foreign = new AtomicReference<>();
        changeSecondChannel(FRAMES, frame -> foreign.updateAndGet(none -> frame));
        assertWhole(Received.all(open(1)), 1);

        changeSecondChannel(FRAMES, frame -> foreign.get());

        assertSecondProducerReruns();
    }

    @Test
    void aFrameOfAnotherPartitionRerunsTheProducer() throws Exception {
        AtomicReference<byte[]> foreign = new AtomicReference<>();
        change(0, FRAMES, frame -> foreign.updateAndGet(none -> frame));
        assertWhole(Received.all(open(0)), 0);

        changeSecondChannel(FRAMES, frame -> littleEndian(foreign.get()).putInt(0, 1).array());

        assertSecondProducerReruns();
    }

    @Test
    void aDroppedLastFrameRerunsTheProducer() throws Exception {
        changeSecondChannel(FRAMES, frame -> new byte[0]);

        assertSecondProducerReruns();
    }

    @Test
    void aFlippedBitInAnEventRerunsTheProducer() throws Exception {
        changeSecondChannel(
                EVENT,
                event -> {
                    event[event.length - 1] ^= 1;
                    return event;
                });

        assertSecondProducerReruns();
    }

    @Test
    void aChannelThatNeverComesRerunsTheProducer() throws Exception {
        changeSecondChannel(null, entry -> new byte[0]);

        assertSecondProducerReruns();
    }

    @Test
    void aHostDoesNotWaitForEverToHearOfAnEndThatWasLost() throws Exception {
        producer = nodes.start(SPILLWAY.with("spillway.release-policy", "consumed"));
        for (int index = 0; index < 3; index++) {
            samples.set(index, Sample.write(producer, 2, 2));
        }
        wire.close();
        wire = new Wire(samples.get(0).output());
        changeSecondChannel(null, entry -> new byte[0]);

        assertSecondProducerReruns();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHostThatStopsAnsweringHasAllItsProducersRerun(boolean isKnown) throws Exception {
        if (!isKnown) {
            consumer = nodes.start(SPILLWAY.with("heartbeat.timeout", TIMEOUT_MILLIS + "ms"));
        }
        wire.isFrozen = true;
        long start = System.nanoTime();

        Throwable failure = catchThrowable(() -> Received.all(open(0)));

        assertThat(Duration.ofNanos(System.nanoTime() - start).toMillis())
                .isGreaterThanOrEqualTo(TIMEOUT_MILLIS);
        assertThat(failure).hasStackTraceContaining("heartbeat.timeout");
        assertThat(((MissingInputsException) failure).missing())
                .isEqualTo(samples.stream().map(sample -> sample.output().id()).toList());
        assertThat(consumer.networkBytesInUse()).isZero();
    }

    @Test
    void aConnectionThatWasResetBetweenTwoGatesCostsNothing() throws Exception {
        wire.reset();

        assertWhole(Received.all(open(1)), 1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theOneFailureOfABrokenStreamRerunsProducersOnlyIfTheirHostIsGone(boolean isGone)
            throws Exception {
        samples.add(Sample.write(producer, 2, 2048));
        try (Received received = new Received(open(0)).readOne()) {
            if (isGone) {
                wire.close();
            } else {
                wire.reset();
            }

            Throwable failure = catchThrowable(received::readRest);

            if (isGone) {
                assertThat(((MissingInputsException) failure).missing())
                        .isEqualTo(samples.stream().map(sample -> sample.output().id()).toList());
            } else {
                assertThat(failure).isInstanceOf(TransportException.class);
            }
        }
        assertThat(consumer.networkBytesInUse()).isZero();
    }

    @Test
    void aHostThatAnswersButHasNothingToSendIsWaitedFor() throws Exception {
        wire.holdsTaskEvent.set(
                new CompletableFuture<Void>()
                        .completeOnTimeout(null, 2 * TIMEOUT_MILLIS, TimeUnit.MILLISECONDS));

        assertWhole(Received.all(open(0)), 0);

        assertThat(wire.holdsTaskEvent).as("the request was the event held").hasValue(null);
    }

    @Test
    void aConsumersOwnPauseIsNotHeldAgainstTheHost() throws Exception {
        samples.add(Sample.write(producer, 2, 2048));
        try (Received paused = new Received(open(0)).readOne()) {
            Thread.sleep(2 * TIMEOUT_MILLIS);

            assertWhole(paused.readRest(), 0);
        }
    }

    private InputGate open(int subpartition) throws Exception {
        List<Output> outputs = samples.stream().map(Sample::output).map(wire::through).toList();
        return consumer.openGate(new GateSpec(outputs, subpartition, subpartition));
    }

    private void assertWhole(Received received, int subpartition) {
        samples.forEach(sample -> sample.assertWhole(received, subpartition, subpartition));
    }

    private void assertSecondProducerReruns() throws Exception {
        try (Received received = new Received(open(0))) {
            assertThatThrownBy(received::readRest)
                    .isInstanceOfSatisfying(
                            PartitionException.class,
                            lost ->
                                    assertThat(lost.getPartitionId())
                                            .isEqualTo(samples.get(1).output().id()))
                    .hasStackTraceContaining("cannot decode what it received");
            samples.forEach(sample -> sample.assertNoneWrong(received, 0, 0));
            assertThat(received.channels().get(1)).noneMatch(AbstractEvent.class::isInstance);
        }
        assertThat(consumer.gauge("checksumFailures")).isOne();
        new Nodes.Pair(producer, consumer).assertIdle();
    }

    private void changeSecondChannel(Byte kind, UnaryOperator<byte[]> change) {
        change(1, kind, change);
    }

    /** Applies {@code change} to the whole entries of a channel: those of one kind, or all. */
    private void change(int channel, Byte kind, UnaryOperator<byte[]> change) {
        wire.buffers =
                buffer -> {
                    var changed = new ByteArrayOutputStream();
                    ByteBuffer rest = littleEndian(buffer);
                    while (rest.hasRemaining()) {
                        int payloadBytes = rest.getInt(rest.position() + 4) >>> 8;
                        byte[] entry = new byte[ENTRY_HEADER_BYTES + payloadBytes];
                        rest.get(entry);
                        boolean isMeant =
                                littleEndian(entry).getInt() == channel
                                        && (kind == null || entry[4] == kind);
                        changed.writeBytes(isMeant ? change.apply(entry) : entry);
                    }
                    return changed.toByteArray();
                };
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
