package io.spillway.it.spi;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.FlinkException;
import org.apache.flink.util.IOUtils;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Starts the nodes of a test, and closes them after it. */
final class Nodes implements BeforeEachCallback, AfterEachCallback {
    /** Lets a gate's remote channels go without exclusive buffers, so without standing credit. */
    static final String REQUIRED_GATE_BUFFERS =
            "taskmanager.network.memory.read-buffer.required-per-gate.max";

    /** Little memory, so that small partitions have many regions; and a quick "not found". */
    private static final Map<String, String> SMALL =
            Map.ofEntries(
                    Map.entry(NodeOptions.NETWORK_MEMORY, "8m"),
                    Map.entry(NodeOptions.READ_MEMORY, "8m"),
                    Map.entry(NodeOptions.MIN_WRITE_BUFFERS, "16"),
                    Map.entry("taskmanager.network.request-backoff.initial", "1"),
                    Map.entry("taskmanager.network.request-backoff.max", "1"),
                    Map.entry("taskmanager.network.partition-request-timeout", "10ms"));

    static final NodeOptions FLINK = NodeOptions.flink().with(SMALL);
    static final NodeOptions SPILLWAY = NodeOptions.spillway().with(SMALL);

    /** A producer and its consumer, which on a local route are one node. */
    record Pair(ShuffleNode producer, ShuffleNode consumer) {
        /** No view is open, and all that reading and writing borrowed is back. */
        void assertIdle() {
            eventually(
                    () -> {
                        assertGaugesZero("liveViews", "readMemoryBytes", "writeMemoryBytes");
                        assertThat(producer.networkBytesInUse()).as("producer's pool").isZero();
                        assertThat(consumer.networkBytesInUse()).as("consumer's pool").isZero();
                    });
        }

        /** No partition is left, on the disk or in the store. */
        void assertNoPartitions() {
            eventually(
                    () -> {
                        assertGaugesZero("livePartitions", "diskBytesInUse", "openFiles");
                        assertThat(producer.files().list()).isEmpty();
                        assertThat(producer.files().descriptors()).isEmpty();
                        assertThat(producer.files().mappings()).isEmpty();
                        assertThat(producer.environment().getPartitionsOccupyingLocalResources())
                                .isEmpty();
                    });
        }

        void assertNothingLeft() {
            assertNoPartitions();
            assertIdle();
        }

        private void assertGaugesZero(String... names) {
            for (String name : names) {
                assertThat(producer.gauge(name)).as(name).isZero();
            }
        }
    }

    private final List<ShuffleNode> started = new ArrayList<>();
    private Path directory;

    /** Waits for what the store's thread, or a message over Netty, brings about. */
    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(2))
                .atMost(Duration.ofSeconds(20))
                .untilAsserted(assertion);
    }

    ShuffleNode start(NodeOptions options) throws IOException, FlinkException {
        ShuffleNode node = new ShuffleNode(options, directory);
        started.add(node);
        return node;
    }

    Pair start(Route route, NodeOptions options) throws IOException, FlinkException {
        ShuffleNode producer = start(options.with("spillway.read-mode", route.readMode));
        return new Pair(producer, route.isRemote ? start(options) : producer);
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        directory = Files.createTempDirectory("spillway-nodes-");
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        IOUtils.closeAll(started);
        FileUtils.deleteDirectory(directory.toFile());
    }
}
