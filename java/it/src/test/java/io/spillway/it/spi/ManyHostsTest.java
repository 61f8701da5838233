package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.wire.MissingInputsException;
import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.GaugeCollector;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.ExecutionGraphID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a gate costs does not grow with its hosts, whether they are healthy or not. */
class ManyHostsTest {
    private static final int WINDOW = 16;
    private static final long BUFFER_BYTES = 32 << 10;
    private static final long GATE_BYTES = (2 * WINDOW + 8) * BUFFER_BYTES;

    /** Four that connect, and one that wakes gates. */
    private static final int GATE_THREADS = 5;

    private static final NodeOptions DEFAULT_POOL =
            SPILLWAY.with(NodeOptions.NETWORK_MEMORY, "128m");

    /** Flink polls once in each request timeout, so 150 hosts in one JVM need its default. */
    private static final NodeOptions HOST =
            SPILLWAY.with(NodeOptions.NETWORK_MEMORY, "512k")
                    .with("taskmanager.network.partition-request-timeout", "10s");

    @RegisterExtension final Nodes nodes = new Nodes();
    private Copying copying;

    @BeforeEach
    void chooseTheFolder(@TempDir Path store) {
        copying =
                new Copying(
                        RemoteFolder.checked(store.toUri().toString(), new Configuration()), true);
    }

    @Test
    void fourBusyTasksOfTwoInputsStartBeside36HostsWithFixedBuffersAndThreads() throws Exception {
        readWithAndWithoutCopies(36);
    }

    @Test
    @Tag("soak")
    void fourBusyTasksOfTwoInputsStartBeside150HostsWithFixedBuffersAndThreads() throws Exception {
        readWithAndWithoutCopies(150);
    }

    private void readWithAndWithoutCopies(int hosts) throws Exception {
        int tasks = 4;
        List<List<Sample>> inputs = List.of(new ArrayList<>(), new ArrayList<>());
        for (int index = 0; index < hosts; index++) {
            ShuffleNode host = nodes.start(HOST);
            for (List<Sample> input : inputs) {
                input.add(copying.write(host, tasks, index % 10 == 0 ? 100 : 2));
            }
        }

        for (boolean hasCopies : List.of(true, false)) {
            ShuffleNode consumer = nodes.start(DEFAULT_POOL);
            Set<Thread> before = Thread.getAllStackTraces().keySet();
            List<Received> gates = new ArrayList<>();
            for (int task = 0; task < tasks; task++) {
                List<GateSpec> specs = new ArrayList<>();
                for (List<Sample> input : inputs) {
                    var outputs =
                            input.stream()
                                    .map(Sample::output)
                                    .map(output -> hasCopies ? output : Hosts.withoutCopy(output));
                    specs.add(new GateSpec(outputs.toList(), task, task));
                }
                for (InputGate gate : consumer.openGates(specs)) {
                    gates.add(new Received(gate).readOne());
                }
            }
            assertThat(consumer.networkBytesInUse()).isBetween(1L, gates.size() * GATE_BYTES);
            assertThat(gateThreadsSince(before)).hasSizeBetween(1, GATE_THREADS);

            for (int gate = 0; gate < gates.size(); gate++) {
                try (Received received = gates.get(gate).readRest()) {
                    for (Sample sample : inputs.get(gate % 2)) {
                        sample.assertWhole(received, gate / 2, gate / 2);
                    }
                }
            }
            assertThat(consumer.gauge("switchesToCopy")).isZero();
            assertThat(consumer.networkBytesInUse()).isZero();
        }
    }

    @Test
    void twoThousandHostsNeedNoMoreBuffersThanFifty() throws Exception {
        ShuffleNode producer = nodes.start(SPILLWAY);
        ShuffleNode consumer = nodes.start(DEFAULT_POOL);
        Sample sample = Sample.write(producer, 1, 2);

        long few = peakBytes(consumer, sample, 50);
        long many = peakBytes(consumer, sample, 2000);

        // A sample may miss the floating buffers, and fall between two hosts' turns.
        long fullWindow = 2 * (WINDOW - 1) * BUFFER_BYTES;
        assertThat(few).isBetween(fullWindow, GATE_BYTES);
        assertThat(many).isBetween(fullWindow, GATE_BYTES);
        new Nodes.Pair(producer, consumer).assertIdle();
    }

    /** The second read has its connections, and so fills the window at once. */
    private static long peakBytes(ShuffleNode consumer, Sample sample, int hosts) throws Exception {
        var outputs = Stream.generate(() -> Hosts.onAnotherHost(sample.output())).limit(hosts);
        GateSpec spec = new GateSpec(outputs.toList(), 0, 0);
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        long peak = 0;
        for (int read = 0; read < 2; read++) {
            InputGate gate = consumer.openGate(spec);
            assertThat(gateThreadsSince(before)).hasSizeLessThanOrEqualTo(GATE_THREADS);
            try (Received received = new Received(gate)) {
                while (!gate.isFinished()) {
                    peak = Math.max(peak, consumer.networkBytesInUse());
                    received.readOne();
                }
                assertThat(received.channels())
                        .hasSize(hosts)
                        .allMatch(received.channels().get(0)::equals);
                assertThat(received.records()).hasSize(hosts * sample.recordsEach());
            }
        }
        return peak;
    }

    @Test
    void eachConsumerStartsItsWindowAtAnotherHost() throws Exception {
        ShuffleNode consumer = nodes.start(SPILLWAY);
        Sample sample = Sample.write(nodes.start(SPILLWAY), 1, 100);
        var outputs = Stream.generate(() -> Hosts.onAnotherHost(sample.output())).limit(40);
        GateSpec spec = new GateSpec(outputs.toList(), 0, 0);
        Received.all(consumer.openGate(spec));

        for (int subtask : List.of(0, 20, 75)) {
            var attempt =
                    new ExecutionAttemptID(
                            new ExecutionGraphID(),
                            new ExecutionVertexID(new JobVertexID(), subtask),
                            0);
            var task =
                    consumer.environment()
                            .createShuffleIOOwnerContext("task", attempt, new GaugeCollector());
            InputGate gate = consumer.openGate(task, spec);
            // No host can join the window before one has ended.
            BufferOrEvent item = GateReader.next(gate);
            for (; item.isBuffer(); item = GateReader.next(gate)) {
                item.getBuffer().recycleBuffer();
                assertThat(Math.floorMod(item.getChannelInfo().getInputChannelIdx() - subtask, 40))
                        .isLessThan(WINDOW);
            }
            gate.close();
        }
    }

    @ParameterizedTest
    @CsvSource({"10, true, false", "10, false, true", "30, true, true"})
    void frozenHostsOutOfFortyCostOneTimeout(int frozen, boolean hasCopies, boolean areKnown)
            throws Exception {
        Duration timeout = Duration.ofSeconds(2);
        ShuffleNode producer = nodes.start(SPILLWAY);
        ShuffleNode consumer =
                nodes.start(SPILLWAY.with("heartbeat.timeout", timeout.toMillis() + "ms"));
        List<Sample> samples = new ArrayList<>();
        while (samples.size() < 40) {
            samples.add(copying.write(producer, 1, 2));
        }
        try (Wire wire = new Wire(samples.get(0).output())) {
            List<Output> outputs = new ArrayList<>();
            List<ResultPartitionID> lost = new ArrayList<>();
            for (Sample sample : samples) {
                Output output = sample.output();
                if (outputs.size() % 4 < frozen / 10) {
                    lost.add(output.id());
                    output = wire.through(output);
                }
                output = Hosts.onAnotherHost(output);
                outputs.add(hasCopies ? copying.copied(output) : output);
            }
            GateSpec spec = new GateSpec(outputs, 0, 0);
            if (areKnown) {
                Received.all(consumer.openGate(spec));
            }
            wire.isFrozen = true;
            long start = System.nanoTime();

            if (hasCopies) {
                Received received = Received.all(consumer.openGate(spec));
                samples.forEach(sample -> sample.assertWhole(received, 0, 0));
                assertThat(consumer.gauge("switchesToCopy")).isEqualTo(frozen);
            } else {
                assertThatThrownBy(() -> Received.all(consumer.openGate(spec)))
                        .isInstanceOfSatisfying(
                                MissingInputsException.class,
                                failure -> assertThat(failure.missing()).isEqualTo(lost))
                        .hasStackTraceContaining("and 9 more");
            }

            assertThat(Duration.ofNanos(System.nanoTime() - start))
                    .isBetween(timeout, timeout.multipliedBy(2));
            assertThat(consumer.networkBytesInUse()).isZero();
        }
    }

    @Test
    void unreachableHostsHoldUpNoOtherAndAGateThatIsCancelledMeanwhileLeavesNothing()
            throws Exception {
        ShuffleNode producer = nodes.start(SPILLWAY);
        ShuffleNode consumer = nodes.start(SPILLWAY.with("heartbeat.timeout", "1h"));
        Sample away = copying.write(producer, 1, 2);
        Sample local = copying.write(consumer, 1, 2000);
        Sample healthy = copying.write(producer, 1, 2000);
        Set<Thread> before = Thread.getAllStackTraces().keySet();

        try (var hole = new Hosts.Unreachable()) {
            List<Output> outputs = new ArrayList<>();
            while (outputs.size() < 30) {
                outputs.add(copying.copied(hole.holding(away.output())));
            }
            outputs.addAll(List.of(local.output(), healthy.output()));
            try (Received received = new Received(consumer.openGate(new GateSpec(outputs, 0, 0)))) {
                while (received.recordsFrom(healthy.output()).isEmpty()) {
                    received.readOne();
                }
                assertThat(consumer.networkBytesInUse()).isPositive();
                assertThat(producer.gauge("liveViews")).isPositive();
            }

            assertThat(consumer.networkBytesInUse()).isZero();
            assertThat(consumer.gauge("liveViews")).isZero();
            new Nodes.Pair(producer, consumer).assertIdle();
            assertThat(gateThreadsSince(before)).hasSizeBetween(1, GATE_THREADS);
        }
    }

    @Test
    void flinksInputGaugesCoverEveryHost() throws Exception {
        ShuffleNode consumer = nodes.start(SPILLWAY);
        List<Output> outputs = new ArrayList<>();
        while (outputs.size() < 3) {
            outputs.add(copying.write(nodes.start(SPILLWAY), 1, 1000).output());
        }
        GateSpec spec = new GateSpec(outputs, 0, 0);
        Received.all(consumer.openGate(spec));
        GaugeCollector metrics = new GaugeCollector();

        InputGate gate = consumer.openGate(consumer.newTask(metrics), spec);

        // Each host fills its third of the gate's 14 buffers.
        String gauges = "Shuffle.Netty.Input.Buffers.";
        eventually(
                () -> {
                    assertThat(metrics.value(gauges + "inputQueueLength"))
                            .isGreaterThanOrEqualTo(12);
                    assertThat(metrics.value(gauges + "inputQueueSize"))
                            .isGreaterThan(11 * BUFFER_BYTES);
                });
        Received.all(gate);
        assertThat(metrics.value(gauges + "inputQueueLength")).isZero();
    }

    @Test
    void connectionsThatFlinkMustNotReuseEndWithTheirLastChannel() throws Exception {
        ShuffleNode consumer =
                nodes.start(
                        SPILLWAY.with(
                                "taskmanager.network.tcp-connection.enable-reuse-across-jobs",
                                false));
        Sample sample = Sample.write(nodes.start(SPILLWAY), 2, 1000);
        try (Wire wire = new Wire(sample.output())) {
            Output output = wire.through(sample.output());
            Received slow = new Received(consumer.openGate(output, 0, 0)).readOne();

            sample.assertWhole(Received.all(consumer.openGate(output, 1, 1)), 1, 1);
            sample.assertWhole(slow.readRest(), 0, 0);

            eventually(() -> assertThat(wire.openConnections).hasValue(0));
        }
    }

    /** The store's own threads serve the hosts' disks. */
    private static List<String> gateThreadsSince(Set<Thread> before) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread))
                .map(Thread::getName)
                .filter(
                        name ->
                                name.startsWith("spillway")
                                        && !name.matches("spillway-(io|janitor).*"))
                .toList();
    }
}
