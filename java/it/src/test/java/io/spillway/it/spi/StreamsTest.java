package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.flink.wire.MissingInputsException;
import io.spillway.flink.wire.StreamMessage;
import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.GaugeCollector;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.executiongraph.PartitionInfo;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.shuffle.UnknownShuffleDescriptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A gate over many producers has one stream from each of their hosts. */
class StreamsTest {
    @RegisterExtension final Nodes nodes = new Nodes();

    @Test
    void aGatesNetworkMemoryFollowsItsHostsAndNotItsProducers() throws Exception {
        List<ShuffleNode> hosts = List.of(nodes.start(SPILLWAY), nodes.start(SPILLWAY));
        // Two buffers for each host, and one that floats. Flink would want 601.
        ShuffleNode consumer = nodes.start(SPILLWAY.with(NodeOptions.NETWORK_MEMORY, 5 * 32 + "k"));
        List<Sample> samples = new ArrayList<>();
        for (int producer = 0; producer < 300; producer++) {
            samples.add(Sample.write(hosts.get(producer % 2), 1, 1));
        }
        GaugeCollector metrics = new GaugeCollector();

        Received received =
                Received.all(consumer.openGate(consumer.newTask(metrics), specOf(samples, 0)));

        samples.forEach(sample -> sample.assertWhole(received, 0, 0));
        assertThat(metrics.value("numBuffersInRemote")).isLessThan(100);
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "REMOTE_PREAD"})
    void aGateReportsEveryInputThatIsMissingAndDoesNotWaitForThem(Route route) throws Exception {
        Pair pair =
                nodes.start(
                        route,
                        SPILLWAY.with("taskmanager.network.partition-request-timeout", "1h"));
        List<Sample> samples = write(pair.producer(), 300);
        samples.get(0).assertReadBy(pair.consumer(), 0);
        List<Output> released =
                IntStream.range(0, 300)
                        .filter(index -> index % 2 == 0)
                        .mapToObj(index -> samples.get(index).output())
                        .toList();
        released.forEach(Output::release);

        assertThatThrownBy(() -> Received.all(pair.consumer().openGate(specOf(samples, 0))))
                .isInstanceOfSatisfying(
                        MissingInputsException.class,
                        failure ->
                                assertThat(failure.missing())
                                        .isEqualTo(released.stream().map(Output::id).toList()));
        pair.assertIdle();
    }

    @Test
    void aHostThatCannotBeReachedIsReportedWithItsOwnPartitions() throws Exception {
        ShuffleNode consumer = nodes.start(SPILLWAY);
        List<Sample> samples = write(nodes.start(SPILLWAY), 2);
        List<Sample> lost = write(nodes.start(SPILLWAY), 2);
        List<Output> outputs = new ArrayList<>(specOf(samples, 0).outputs());
        try (Wire closed = new Wire(lost.get(0).output())) {
            lost.forEach(sample -> outputs.add(closed.through(sample.output())));
        }

        assertThatThrownBy(() -> Received.all(consumer.openGate(new GateSpec(outputs, 0, 0))))
                .isInstanceOfSatisfying(
                        MissingInputsException.class,
                        failure ->
                                assertThat(failure.missing())
                                        .containsExactly(
                                                lost.get(0).output().id(),
                                                lost.get(1).output().id()));
        assertThat(consumer.networkBytesInUse()).isZero();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "REMOTE_PREAD"})
    void aGateWaitsToBeToldWhereAProducerHasRun(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        List<Sample> samples = write(pair.producer(), 2);
        Output late = samples.get(0).output();
        Output unknown = new Output(late.partition(), new UnknownShuffleDescriptor(late.id()));
        ShuffleIOOwnerContext task = pair.consumer().newTask(new GaugeCollector());
        InputGate gate =
                pair.consumer()
                        .openGate(
                                task,
                                new GateSpec(List.of(unknown, samples.get(1).output()), 0, 1));
        assertThat(gate.pollNext()).isEmpty();
        CompletableFuture<?> available = gate.getAvailableFuture();
        assertThat(available).isNotDone();

        PartitionInfo news =
                new PartitionInfo(
                        late.id().getPartitionId().getIntermediateDataSetID(), late.descriptor());
        var environment = pair.consumer().environment();
        assertThat(environment.updatePartitionInfo(task.getExecutionAttemptID(), news)).isTrue();

        assertThat(available).isDone();
        Received received = Received.all(gate);
        samples.forEach(sample -> sample.assertWhole(received, 0, 1));
        assertThat(environment.updatePartitionInfo(task.getExecutionAttemptID(), news)).isFalse();
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "REMOTE_PREAD"})
    void aTaskHasTheMetricsThatItHasOnFlinksOwnShuffle(Route route) throws Exception {
        Map<NodeOptions, GaugeCollector> seen = new HashMap<>();
        for (NodeOptions shuffle : List.of(Nodes.FLINK, SPILLWAY)) {
            Pair pair =
                    nodes.start(route, shuffle.with("taskmanager.network.detailed-metrics", true));
            GaugeCollector metrics = seen.computeIfAbsent(shuffle, first -> new GaugeCollector());
            ShuffleIOOwnerContext task = pair.consumer().newTask(metrics);
            pair.consumer().environment().createResultPartitionWriters(task, List.of());
            GateSpec spec = specOf(List.of(Sample.write(pair.producer(), 1, 100)), 0);

            InputGate gate = pair.consumer().openGate(task, spec);
            registerAsATaskDoes(pair.consumer().environment(), metrics, gate);
            Received.all(gate);

            assertThat(metrics.value(route.isRemote ? "numBytesInRemote" : "numBytesInLocal"))
                    .isBetween(99L << 10, 102L << 10);
            assertThat(metrics.value(route.isRemote ? "numBytesInLocal" : "numBytesInRemote"))
                    .isZero();
            metrics.names().forEach(metrics::value);
        }
        assertThat(seen.get(SPILLWAY).names())
                .filteredOn(name -> !name.startsWith("Shuffle.Spillway."))
                .containsExactlyInAnyOrderElementsOf(seen.get(Nodes.FLINK).names());
        assertThat(seen.get(SPILLWAY).names().contains("buffers.inputQueueLength"))
                .isEqualTo("1.20".equals(System.getProperty("test.flink")));
    }

    /** A task of Flink 1 adds the older names, but only on Flink's own shuffle. */
    private static void registerAsATaskDoes(Object environment, MetricGroup metrics, InputGate gate)
            throws Exception {
        for (var method : environment.getClass().getMethods()) {
            if (method.getName().equals("registerLegacyNetworkMetrics")) {
                method.invoke(environment, metrics, new ResultPartition[0], new InputGate[] {gate});
            }
        }
    }

    @Test
    void theTasksOwnThreadEndsTheRecoveryAsOnFlinksOwnShuffle() throws Exception {
        for (NodeOptions shuffle : List.of(Nodes.FLINK, SPILLWAY)) {
            ShuffleNode node = nodes.start(shuffle);
            InputGate gate = node.declareGate(specOf(write(node, 1), 0));
            gate.setup();

            gate.finishReadRecoveredState();

            assertThat(gate.getStateConsumedFuture()).isNotDone();
            assertThat(gate.getAvailableFuture()).isDone();
            assertThat(gate.pollNext()).isEmpty();
            assertThat(gate.getStateConsumedFuture()).isDone();
            gate.close();
        }
    }

    @Test
    void aHybridTaskManagerRefusesSpillwaysData() throws Exception {
        ByteBuffer greeting = EventSerializer.toSerializedEvent(StreamMessage.greeting("a host"));
        ClassLoader loader = getClass().getClassLoader();

        nodes.start(SPILLWAY.with("execution.batch-shuffle-mode", "ALL_EXCHANGES_HYBRID_FULL"));

        assertThatThrownBy(() -> EventSerializer.fromSerializedEvent(greeting.duplicate(), loader))
                .hasStackTraceContaining("not switched on");
        nodes.start(SPILLWAY);
        assertThat(EventSerializer.fromSerializedEvent(greeting, loader))
                .isInstanceOf(StreamMessage.class);
    }

    private static List<Sample> write(ShuffleNode producer, int count) throws IOException {
        List<Sample> samples = new ArrayList<>();
        while (samples.size() < count) {
            samples.add(Sample.write(producer, 2, 1));
        }
        return samples;
    }

    private static GateSpec specOf(List<Sample> samples, int subpartition) {
        return new GateSpec(
                samples.stream().map(Sample::output).toList(), subpartition, subpartition);
    }
}
