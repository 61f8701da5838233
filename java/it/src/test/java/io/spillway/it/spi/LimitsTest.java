package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.REQUIRED_GATE_BUFFERS;
import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static io.spillway.testkit.spi.NodeOptions.MIN_WRITE_BUFFERS;
import static io.spillway.testkit.spi.NodeOptions.NETWORK_MEMORY;
import static io.spillway.testkit.spi.NodeOptions.READ_MEMORY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Much work on little memory. */
class LimitsTest {
    @RegisterExtension final Nodes nodes = new Nodes();

    @ParameterizedTest
    @EnumSource
    void tenThousandOpenViewsAllFinishOnSixteenMibOfReadMemory(Route route) throws Exception {
        int width = 100;
        // An idle gate keeps its floating buffers, so the pool must have them for every gate.
        Pair pair =
                nodes.start(
                        route,
                        SPILLWAY.with(READ_MEMORY, "16m")
                                // Under this policy a gate opens all of its views at once.
                                .with("spillway.release-policy", "consumed")
                                .with(NodeOptions.SEGMENT_SIZE, "4k")
                                .with(NETWORK_MEMORY, route.isRemote ? "8m" : "2m")
                                .with(REQUIRED_GATE_BUFFERS, 1));
        List<Sample> samples = new ArrayList<>();
        // The first few views of each gate are sent whole at once, and close.
        for (int producer = 0; producer < width + 10; producer++) {
            samples.add(Sample.write(pair.producer(), width, 4));
        }
        List<Output> outputs = samples.stream().map(Sample::output).toList();
        // A gate that has yet to meet a host asks for nothing until it is read.
        samples.get(0).assertReadBy(pair.consumer(), 0);
        List<InputGate> gates = new ArrayList<>();
        for (int consumer = 0; consumer < width; consumer++) {
            gates.add(pair.consumer().openGate(new GateSpec(outputs, consumer, consumer)));
        }
        eventually(
                () ->
                        assertThat(pair.producer().gauge("liveViews"))
                                .isGreaterThanOrEqualTo(10_000));

        // The last to ask reads first, so it is the idle views that had the pick of the memory.
        for (int consumer = width - 1; consumer >= 0; consumer--) {
            assertThat(pair.producer().gauge("readMemoryBytes")).isLessThanOrEqualTo(16 << 20);
            Received received = Received.all(gates.get(consumer));
            for (Sample sample : samples) {
                sample.assertWhole(received, consumer, consumer);
            }
        }
        pair.assertIdle();
    }

    @ParameterizedTest
    @EnumSource
    void oneConsumerReadsOnWhileManyOthersIdle(Route route) throws Exception {
        Pair pair =
                nodes.start(route, SPILLWAY.with(READ_MEMORY, "1m").with(NETWORK_MEMORY, "32m"));
        Sample sample = Sample.write(pair.producer(), 2, 2048);
        List<Received> idle = new ArrayList<>();
        for (int consumer = 0; consumer < 64; consumer++) {
            idle.add(new Received(pair.consumer().openGate(sample.output(), 0, 0)).readOne());
        }

        sample.assertReadBy(pair.consumer(), 1);

        assertThat(pair.producer().gauge("readMemoryBytes")).isLessThanOrEqualTo(1 << 20);
        sample.assertWhole(idle.get(0).readRest(), 0, 0);
        for (Received consumer : idle) {
            consumer.close();
        }
        pair.assertIdle();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "LOCAL_MMAP"})
    void tenThousandAbandonedViewsGiveAllReadMemoryBack(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY.with(READ_MEMORY, "1m"));
        Sample sample = Sample.write(pair.producer(), 4, 256);

        for (int cycle = 0; cycle < 10_000; cycle++) {
            ResultSubpartitionView view = Views.open(sample.output(), cycle % 4, ignored -> {});
            if (cycle % 3 == 0) {
                Views.nextData(view).recycleBuffer();
            } else {
                view.getAvailabilityAndBacklog(true);
            }
            view.releaseAllResources();
        }

        pair.assertIdle();
        sample.assertReadBy(pair.consumer(), 0);
    }

    @ParameterizedTest
    @EnumSource(names = {"REMOTE_PREAD", "REMOTE_MMAP"})
    void cancellingARemoteConsumerThatHasNoCreditFreesItsView(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 1, 4096);
        InputGate gate = pair.consumer().openGate(sample.output(), 0, 0);
        GateReader.next(gate).getBuffer().recycleBuffer();
        // The channel's exclusive and floating buffers are full, and nobody empties them.
        eventually(
                () ->
                        assertThat(pair.producer().gauge("storedBytesRead"))
                                .isGreaterThan(8 * 30 << 10));
        assertThat(pair.producer().gauge("liveViews")).isOne();

        gate.close();

        pair.assertIdle();
        assertThat(pair.producer().holds(sample.output())).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void readersAndWritersBothGoOnWhileWritersHoldAllTheirMemory(Route route) throws Exception {
        // Four writers of 16 buffers, and 4 for a gate.
        Pair pair = nodes.start(route, SPILLWAY.with(NETWORK_MEMORY, 68 * 32 + "k"));
        Sample finished = Sample.write(pair.producer(), 2, 1024);
        List<Sample> unfinished = new ArrayList<>();
        for (int writer = 0; writer < 4; writer++) {
            unfinished.add(new Sample(pair.producer().createOutput(4), 500));
            unfinished.get(writer).emitAll();
        }
        assertThat(pair.producer().networkBytesInUse()).isGreaterThanOrEqualTo(64 * 32 << 10);

        try (Received reader = new Received(pair.consumer().openGate(finished.output(), 0, 1))) {
            for (Sample sample : unfinished.subList(0, 2)) {
                reader.readOne();
                sample.output().finish();
            }
            finished.assertWhole(reader.readRest(), 0, 1);
        }

        for (Sample sample : unfinished.subList(2, 4)) {
            sample.output().finish();
        }
        for (Sample sample : unfinished) {
            sample.assertReadBy(pair.consumer(), 3);
        }
        pair.assertIdle();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_MMAP", "REMOTE_PREAD"})
    void aRecordOf64MibArrivesWholeThroughOneMibOfWriteMemory(Route route) throws Exception {
        Pair pair =
                nodes.start(route, SPILLWAY.with(MIN_WRITE_BUFFERS, 32).with(READ_MEMORY, "1m"));
        byte[] large = new byte[64 << 20];
        new SplittableRandom(1).nextBytes(large);
        byte[] small = {1, 2, 3};
        Output output = pair.producer().createOutput(2);

        output.emit(small, 1);
        output.emit(large, 0);
        assertThat(pair.producer().networkBytesInUse()).isLessThanOrEqualTo(1 << 20);
        output.emit(small, 0);
        output.finish();

        assertThat(Received.all(pair.consumer().openGate(output, 0, 1)).records())
                .containsExactlyInAnyOrder(
                        ByteBuffer.wrap(large), ByteBuffer.wrap(small), ByteBuffer.wrap(small));
        pair.assertIdle();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_MMAP", "REMOTE_PREAD"})
    void theWidestPartitionThatFlinkAllowsNeedsOneFile(Route route) throws Exception {
        int last = 32_767;
        Pair pair = nodes.start(route, SPILLWAY.with(REQUIRED_GATE_BUFFERS, 1));
        Sample sample = Sample.write(pair.producer(), last + 1, 1);

        try (Received top = new Received(pair.consumer().openGate(sample.output(), 32_000, last))) {
            top.readOne();
            assertThat(pair.producer().files().list()).hasSize(1);
            assertThat(pair.producer().files().descriptors()).hasSizeLessThanOrEqualTo(1);
            sample.assertWhole(top.readRest(), 32_000, last);
        }
        sample.assertReadBy(pair.consumer(), 0);
    }

    @Test
    void finishedPartitionsHoldAtMostOneDescriptorEachAndNoBuffer() throws Exception {
        Pair pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);

        for (int partition = 0; partition < 300; partition++) {
            Sample.write(pair.producer(), 2, 1).assertReadBy(pair.consumer(), 0);
        }

        assertThat(pair.producer().files().list()).hasSize(300);
        assertThat(pair.producer().files().descriptors()).doesNotHaveDuplicates().isNotEmpty();
        pair.assertIdle();
    }

    @Test
    void aSmallPoolCarriesAsManyOutputsAsOnFlinkAndThenNamesTheSetting() throws Exception {
        for (NodeOptions shuffle : List.of(Nodes.FLINK, SPILLWAY)) {
            ShuffleNode node =
                    nodes.start(shuffle.with(NETWORK_MEMORY, "512k").with(MIN_WRITE_BUFFERS, 2));
            List<Sample> samples = new ArrayList<>();
            for (int output = 0; output < 8; output++) {
                samples.add(new Sample(node.createOutput(500), 2));
            }

            assertThatThrownBy(() -> node.createOutput(500))
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("taskmanager.memory.network");

            for (Sample sample : samples) {
                sample.emitAll();
            }
            for (Sample sample : samples) {
                sample.output().finish();
            }
            for (Sample sample : samples) {
                sample.assertReadBy(node, 499);
            }
        }
    }

    @Test
    void aWriterPastTheQuotaFailsAndFreesWhatItWrote() throws Exception {
        Pair pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY.with("spillway.disk.max-size", "4m"));
        Sample kept = Sample.write(pair.producer(), 2, 1024);
        long keptBytes = pair.producer().gauge("diskBytesInUse");
        Sample tooLarge = new Sample(pair.producer().createOutput(2), 4096);

        assertThatThrownBy(tooLarge::emitAll)
                .isInstanceOf(IOException.class)
                .hasMessageContaining("spillway.disk.max-size");

        assertThat(pair.producer().files().bytes()).isLessThanOrEqualTo(4 << 20);
        tooLarge.output().partition().fail(null);
        tooLarge.output().partition().close();
        eventually(() -> assertThat(pair.producer().gauge("diskBytesInUse")).isEqualTo(keptBytes));
        kept.assertReadBy(pair.consumer(), 1);
        kept.output().release();
        pair.assertNothingLeft();
        Sample.write(pair.producer(), 3, 1024).assertReadBy(pair.consumer(), 2);
    }
}
