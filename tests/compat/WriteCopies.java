package io.spillway.testkit.spi;

import io.spillway.flink.backend.TaskContext;
import io.spillway.flink.observe.Origin;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.RemoteFolder;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.NetworkPartitionConnectionInfo;

/** Writes {@code released/copies}. It compiles against the plugin and the testkit of 41247dc. */
public final class WriteCopies {
    private static final int SUBPARTITIONS = 4;
    private static final int BROADCAST_BEFORE = 500;

    /** With 64 KiB of write memory, a small partition has several regions. */
    private static final NodeOptions SMALL =
            NodeOptions.spillway()
                    .with(NodeOptions.NETWORK_MEMORY, "64k")
                    .with(NodeOptions.MIN_WRITE_BUFFERS, 2);

    /** Takes the run's folder, and a folder for local files. */
    public static void main(String[] arguments) throws Exception {
        Path run = Files.createDirectories(Path.of(arguments[0]).toAbsolutePath());
        Path local = Path.of(arguments[1]);
        write(run.resolve("one-part"), local, SMALL, 20, false);
        write(run.resolve("summary"), local, SMALL, 20, true);
        write(run.resolve("sorted"), local, SMALL, 1_000, false);
        NodeOptions overflows = SMALL.with("spillway.disk.max-size", "4k");
        write(run.resolve("several-parts"), local, overflows, 1_000, false);
    }

    private static void write(
            Path copy, Path local, NodeOptions options, int recordsEach, boolean hasSummary)
            throws Exception {
        RemoteFolder run = RemoteFolder.checked(copy.getParent().toString(), new Configuration());
        var terms = new CopiedDescriptor.Terms(run, true, hasSummary);
        try (ShuffleNode node = new ShuffleNode(options, local)) {
            Output output = createOutput(node, terms);
            for (int index = 0; index < recordsEach; index++) {
                if (index == BROADCAST_BEFORE) {
                    output.broadcast(padded("to all"));
                }
                for (int target = 0; target < SUBPARTITIONS; target++) {
                    output.emit(padded("subpartition " + target + " record " + index), target);
                }
            }
            output.finish();
            Files.move(Path.of(CopiedDescriptor.folderOf(run, output.id()).path().getPath()), copy);
        }
    }

    /** No real task is here to name the job, so its owner is set by reflection. */
    private static Output createOutput(ShuffleNode node, CopiedDescriptor.Terms terms)
            throws Exception {
        var task = node.newTask(new UnregisteredMetricsGroup());
        var descriptor =
                node.describe(
                        OutputSpec.blocking(SUBPARTITIONS),
                        task.getExecutionAttemptID(),
                        new IntermediateDataSetID(),
                        1,
                        plain -> describe(plain, terms));
        Output output = node.declare(task, List.of(descriptor)).get(0);
        Object context = field(output.partition(), "task").get(output.partition());
        Origin origin = ((TaskContext) context).origin();
        field(origin, "jobId").set(origin, "0123456789abcdef0123456789abcdef");
        field(origin, "jobName").set(origin, "fixtures");
        field(origin, "vertexName").set(origin, "producer");
        output.partition().setup();
        return output;
    }

    private static Field field(Object owner, String name) throws NoSuchFieldException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    private static byte[] padded(String text) {
        return String.format("%-96s", text).getBytes(StandardCharsets.US_ASCII);
    }

    private static CopiedDescriptor describe(
            NettyShuffleDescriptor plain, CopiedDescriptor.Terms terms) {
        var host = plain.getConnectionId();
        return new CopiedDescriptor(
                host.getResourceID(),
                new NetworkPartitionConnectionInfo(host.getAddress(), 0),
                plain.getResultPartitionID(),
                SUBPARTITIONS,
                terms);
    }
}
