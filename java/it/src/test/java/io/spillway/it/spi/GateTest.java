package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.OutputSpec;
import io.spillway.testkit.spi.ShuffleNode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.runtime.io.PullingAsyncDataInput.EndOfDataStatus;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.partition.PipelinedResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.runtime.io.network.partition.consumer.UnionInputGate;
import org.apache.flink.runtime.throwable.ThrowableClassifier;
import org.apache.flink.runtime.throwable.ThrowableType;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Spillway's gates and outputs in the shapes that real tasks give them. */
class GateTest {
    @RegisterExtension final Nodes nodes = new Nodes();

    /** The host is found out when it says that it has no service, or else when it says nothing. */
    @ParameterizedTest
    @CsvSource({"300, 10ms, 1h", "0, 10ms, 1h", "300, 1h, 2s"})
    void aHostOnFlinksOwnShuffleIsRefusedAndItsConnectionServesOn(
            int kibEach, String notFoundAfter, String timeout) throws Exception {
        ShuffleNode flink =
                nodes.start(
                        Nodes.FLINK.with(
                                "taskmanager.network.partition-request-timeout", notFoundAfter));
        ShuffleNode consumer = nodes.start(SPILLWAY.with("heartbeat.timeout", timeout));
        Sample pipelined = new Sample(flink.createOutput(OutputSpec.pipelined(1)), 100);
        InputGate beside = consumer.openGate(pipelined.output(), 0, 0);
        Output refused = Sample.write(flink, 3, kibEach).output();

        Throwable failure = catchThrowable(() -> Received.all(consumer.openGate(refused, 1, 2)));

        assertThat(failure)
                .hasMessageContainingAll(
                        Hosts.connectionOf(refused).getResourceID().toString(),
                        "runs Flink's own shuffle",
                        "shuffle-service-factory.class");
        assertThat(ThrowableClassifier.getThrowableType(failure))
                .isEqualTo(ThrowableType.NonRecoverableError);
        pipelined.emitAll();
        pipelined.output().finish();
        pipelined.assertWhole(Received.all(beside), 0, 0);
        assertThat(consumer.networkBytesInUse()).isZero();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "REMOTE_PREAD"})
    void pipelinedAndBlockingExchangesOfOneTaskKeepTheirOrderAndIndex(Route route)
            throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        List<OutputSpec> specs =
                List.of(
                        OutputSpec.blocking(2),
                        OutputSpec.pipelined(1),
                        OutputSpec.blocking(3),
                        OutputSpec.pipelined(1),
                        OutputSpec.pipelined(1),
                        OutputSpec.blocking(1));
        List<Output> outputs = pair.producer().declareOutputs(specs);
        List<Sample> samples = new ArrayList<>();
        for (int index = 0; index < specs.size(); index++) {
            Output output = outputs.get(index);
            assertThat(output.id()).isEqualTo(output.descriptor().getResultPartitionID());
            assertThat(output.partition().getPartitionIndex()).isEqualTo(index);
            assertThat(output.partition() instanceof PipelinedResultPartition)
                    .isEqualTo(specs.get(index).type().mustBePipelinedConsumed());
            output.partition().setup();
            // Few enough records for a pipelined output to hold before its consumer starts.
            samples.add(new Sample(output, 100));
            samples.get(index).emitAll();
            output.finish();
        }
        assertThat(pair.producer().gauge("livePartitions")).isEqualTo(3);

        List<IndexedInputGate> gates = pair.consumer().openGates(firstSubpartitionOfEach(outputs));

        for (int index = 0; index < specs.size(); index++) {
            assertThat(gates.get(index).getGateIndex()).isEqualTo(index);
            samples.get(index).assertWhole(Received.all(gates.get(index)), 0, 0);
        }
        outputs.forEach(Output::release);
        pair.assertNothingLeft();
    }

    @ParameterizedTest
    @EnumSource
    void aUnionOfGatesDeliversAllOfEach(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        // At 300 subpartitions frames are small, so that a gate holds many undecoded ones.
        List<Sample> samples =
                List.of(
                        Sample.write(pair.producer(), 1, 1000),
                        Sample.write(pair.producer(), 1, 0),
                        Sample.write(pair.producer(), 300, 20),
                        Sample.write(pair.producer(), 1, 1));
        List<Output> outputs = samples.stream().map(Sample::output).toList();
        List<IndexedInputGate> gates = pair.consumer().openGates(firstSubpartitionOfEach(outputs));
        UnionInputGate union = new UnionInputGate(gates.toArray(IndexedInputGate[]::new));

        Received received = Received.all(union);

        samples.forEach(sample -> sample.assertWhole(received, 0, 0));
        assertThat(union.hasReceivedEndOfData()).isEqualTo(EndOfDataStatus.DRAINED);
        IOUtils.closeAll(gates);
        pair.assertIdle();
    }

    @ParameterizedTest
    @EnumSource(names = {"REMOTE_PREAD", "REMOTE_MMAP"})
    void remoteChannelsWithNoExclusiveCreditShareOneFloatingBuffer(Route route) throws Exception {
        ShuffleNode producer = nodes.start(route, SPILLWAY).producer();
        ShuffleNode other = nodes.start(route, SPILLWAY).producer();
        ShuffleNode consumer =
                nodes.start(
                        SPILLWAY.with(Nodes.REQUIRED_GATE_BUFFERS, 1)
                                .with(NodeOptions.NETWORK_MEMORY, "32k"));
        List<Sample> samples = new ArrayList<>();
        for (int kibEach : new int[] {500, 0, 1, 31, 32, 200}) {
            samples.add(Sample.write(samples.size() % 2 == 0 ? producer : other, 4, kibEach));
        }
        List<Output> outputs = samples.stream().map(Sample::output).toList();
        InputGate gate = consumer.openGate(new GateSpec(outputs, 1, 3));
        assertThat(consumer.networkBytes()).isEqualTo(32 << 10);

        Received received = Received.all(gate);

        samples.forEach(sample -> sample.assertWhole(received, 1, 3));
        new Pair(producer, consumer).assertIdle();
    }

    /** The DataSet API blocks in {@code getNext}, where a stream task polls. */
    @ParameterizedTest
    @EnumSource
    void aBlockingReaderSeesTheEndOnlyAfterAllTheData(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 100, 20);
        InputGate gate = pair.consumer().openGate(sample.output(), 10, 59);
        long bytes = 0;

        while (gate.hasReceivedEndOfData() == EndOfDataStatus.NOT_END_OF_DATA) {
            assertThat(gate.isFinished()).isFalse();
            BufferOrEvent next = gate.getNext().orElseThrow();
            if (next.isBuffer()) {
                assertThat(next.getBuffer().getSize()).isBetween(1, 32 << 10);
                bytes += next.getBuffer().getSize();
                next.getBuffer().recycleBuffer();
            }
        }

        assertThat(bytes).isEqualTo(50 * 20 << 10);
        while (!gate.isFinished()) {
            assertThat(gate.getNext().orElseThrow().getEvent())
                    .isEqualTo(EndOfPartitionEvent.INSTANCE);
        }
        assertThat(gate.getNext()).isEmpty();
        gate.close();
    }

    @ParameterizedTest
    @EnumSource
    void manyConsumersOfOneFileEachGetTheirOwnRecords(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 64, 100);
        List<Callable<Void>> consumers = new ArrayList<>();
        for (int index = 0; index < 64; index++) {
            int subpartition = index;
            consumers.add(
                    () -> {
                        sample.assertReadBy(pair.consumer(), subpartition);
                        return null;
                    });
        }

        ExecutorService threads = Executors.newFixedThreadPool(16);
        try {
            for (Future<Void> consumer : threads.invokeAll(consumers)) {
                consumer.get();
            }
        } finally {
            threads.shutdown();
        }
        pair.assertIdle();
    }

    private static List<GateSpec> firstSubpartitionOfEach(List<Output> outputs) {
        return outputs.stream().map(output -> new GateSpec(List.of(output), 0, 0)).toList();
    }
}
