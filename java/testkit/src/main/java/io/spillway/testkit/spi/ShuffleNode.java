package io.spillway.testkit.spi;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.UnaryOperator;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.ExecutionGraphID;
import org.apache.flink.runtime.io.network.TaskEventDispatcher;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.NetworkPartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.shuffle.ShuffleServiceLoader;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.FlinkException;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.apache.flink.util.concurrent.ScheduledExecutorServiceAdapter;

/**
 * One TaskManager's network stack, listening on loopback. A gate reads this node's outputs through
 * local channels, and any other node's through Netty.
 */
public final class ShuffleNode implements AutoCloseable {
    private final ResourceID id = ResourceID.generate();
    private final GaugeCollector gauges = new GaugeCollector();
    private final ScheduledExecutorService ioExecutor =
            Executors.newScheduledThreadPool(2, new ExecutorThreadFactory("shuffle-node-io"));
    private final ShuffleFiles files;
    private final ShuffleEnvironment<?, ?> environment;
    private final InetSocketAddress address;

    /** Starts a node whose files go into a new directory under {@code parent}, until it closes. */
    public ShuffleNode(NodeOptions options, Path parent) throws IOException, FlinkException {
        Path directory = Files.createTempDirectory(parent, "node-").toRealPath();
        Configuration configuration = options.toConfiguration();
        configuration.set(CoreOptions.TMP_DIRS, directory.toString());
        InetAddress host = InetAddress.getLoopbackAddress();
        ShuffleEnvironmentContext context =
                new ShuffleEnvironmentContext(
                        configuration,
                        id,
                        configuration.get(TaskManagerOptions.NETWORK_MEMORY_MAX),
                        false,
                        host,
                        configuration.get(TaskManagerOptions.NUM_TASK_SLOTS),
                        new String[] {directory.toString()},
                        new TaskEventDispatcher(),
                        gauges,
                        ioExecutor,
                        new ScheduledExecutorServiceAdapter(ioExecutor));
        files = new ShuffleFiles(directory);
        environment =
                ShuffleServiceLoader.loadShuffleServiceFactory(configuration)
                        .createShuffleEnvironment(context);
        address = new InetSocketAddress(host, environment.start());
    }

    /** A blocking output of a new task, ready for writing. */
    public Output createOutput(int subpartitions) throws IOException {
        return createOutput(OutputSpec.blocking(subpartitions));
    }

    public Output createOutput(OutputSpec spec) throws IOException {
        Output output = declareOutputs(List.of(spec)).get(0);
        output.partition().setup();
        return output;
    }

    /** An output whose descriptor is what a shuffle master makes of the plain one. */
    public Output createOutput(OutputSpec spec, UnaryOperator<NettyShuffleDescriptor> master)
            throws IOException {
        ShuffleIOOwnerContext task = newTask("producer");
        var descriptor =
                describe(
                        spec, task.getExecutionAttemptID(), new IntermediateDataSetID(), 1, master);
        Output output = declare(task, List.of(descriptor)).get(0);
        output.partition().setup();
        return output;
    }

    /** The outputs of one new task. Each partition still awaits its {@code setup()}. */
    public List<Output> declareOutputs(List<OutputSpec> specs) {
        ShuffleIOOwnerContext task = newTask("producer");
        List<ResultPartitionDeploymentDescriptor> descriptors =
                specs.stream().map(spec -> describe(spec, task.getExecutionAttemptID())).toList();
        return declare(task, descriptors);
    }

    List<Output> declare(
            ShuffleIOOwnerContext task, List<ResultPartitionDeploymentDescriptor> descriptors) {
        List<?> partitions = environment.createResultPartitionWriters(task, descriptors);
        List<Output> outputs = new ArrayList<>();
        for (int index = 0; index < partitions.size(); index++) {
            outputs.add(
                    new Output(
                            (ResultPartition) partitions.get(index),
                            descriptors.get(index).getShuffleDescriptor()));
        }
        return outputs;
    }

    /** The gate of a new task, which has asked for subpartitions {@code first} to {@code last}. */
    public IndexedInputGate openGate(Output output, int first, int last)
            throws IOException, InterruptedException {
        return openGate(new GateSpec(List.of(output), first, last));
    }

    public IndexedInputGate openGate(GateSpec spec) throws IOException, InterruptedException {
        return openGates(List.of(spec)).get(0);
    }

    /** The gates of one new task, which have asked for their partitions. */
    public List<IndexedInputGate> openGates(List<GateSpec> specs)
            throws IOException, InterruptedException {
        List<InputGateDeploymentDescriptor> descriptors = new ArrayList<>();
        for (GateSpec spec : specs) {
            descriptors.add(spec.toDescriptor());
        }
        return open(newTask("consumer"), descriptors);
    }

    /** The gate of a new task, which still awaits its {@code setup()}. */
    public IndexedInputGate declareGate(GateSpec spec) throws IOException {
        return environment
                .createInputGates(
                        newTask("consumer"),
                        (result, partition, answer) -> {},
                        List.of(spec.toDescriptor()))
                .get(0);
    }

    /** The gate of a task that the caller has made. */
    public IndexedInputGate openGate(ShuffleIOOwnerContext task, GateSpec spec)
            throws IOException, InterruptedException {
        return open(task, List.of(spec.toDescriptor())).get(0);
    }

    List<IndexedInputGate> open(
            ShuffleIOOwnerContext task, List<InputGateDeploymentDescriptor> descriptors)
            throws IOException, InterruptedException {
        List<IndexedInputGate> gates =
                List.copyOf(
                        environment.createInputGates(
                                task,
                                (result, partition, answer) ->
                                        ioExecutor.execute(
                                                () -> answer.accept(new FinishedProducer())),
                                descriptors));
        for (IndexedInputGate gate : gates) {
            requestPartitions(gate);
        }
        return gates;
    }

    /** One of Spillway's metrics, such as {@code liveViews}. */
    public long gauge(String name) {
        return gauges.value("Shuffle.Spillway." + name);
    }

    public long networkBytesInUse() {
        return gauges.value("Shuffle.Netty.UsedMemory");
    }

    public long networkBytes() {
        return gauges.value("Shuffle.Netty.TotalMemory");
    }

    /** Whether Flink's partition manager still lists the output. */
    public boolean holds(Output output) {
        return environment.getPartitionsOccupyingLocalResources().contains(output.id());
    }

    public ShuffleFiles files() {
        return files;
    }

    public ShuffleEnvironment<?, ?> environment() {
        return environment;
    }

    @Override
    public void close() throws IOException {
        try {
            environment.close();
        } catch (Exception e) {
            throw new IOException("The shuffle environment did not close", e);
        } finally {
            ioExecutor.shutdown();
        }
        FileUtils.deleteDirectory(files.directory().toFile());
    }

    private ShuffleIOOwnerContext newTask(String name) {
        return newTask(name, newAttempt());
    }

    /** A new task, whose metrics go to {@code metrics}. */
    public ShuffleIOOwnerContext newTask(MetricGroup metrics) {
        return environment.createShuffleIOOwnerContext("task", newAttempt(), metrics);
    }

    private static ExecutionAttemptID newAttempt() {
        return new ExecutionAttemptID(
                new ExecutionGraphID(), new ExecutionVertexID(new JobVertexID(), 0), 0);
    }

    ShuffleIOOwnerContext newTask(String name, ExecutionAttemptID attempt) {
        return environment.createShuffleIOOwnerContext(
                name, attempt, new UnregisteredMetricsGroup());
    }

    private ResultPartitionDeploymentDescriptor describe(OutputSpec spec, ExecutionAttemptID task) {
        return describe(spec, task, new IntermediateDataSetID(), 1, UnaryOperator.identity());
    }

    /** The task's share of a result that so many producers make. */
    ResultPartitionDeploymentDescriptor describe(
            OutputSpec spec,
            ExecutionAttemptID task,
            IntermediateDataSetID result,
            int producers,
            UnaryOperator<NettyShuffleDescriptor> master) {
        IntermediateResultPartitionID partition =
                new IntermediateResultPartitionID(result, task.getSubtaskIndex());
        return new ResultPartitionDeploymentDescriptor(
                new PartitionDescriptor(
                        result,
                        producers,
                        partition,
                        spec.type(),
                        spec.subpartitions(),
                        /* connectionIndex= */ 0,
                        spec.broadcast(),
                        /* isAllToAllDistribution= */ true,
                        /* isNumberOfPartitionConsumerUndefined= */ false),
                master.apply(
                        new NettyShuffleDescriptor(
                                id,
                                new NetworkPartitionConnectionInfo(address, 0),
                                new ResultPartitionID(partition, task))),
                KeyGroupRangeAssignment.UPPER_BOUND_MAX_PARALLELISM);
    }

    /** Takes a gate through the recovery of channel state, with none to recover. */
    private static void requestPartitions(IndexedInputGate gate)
            throws IOException, InterruptedException {
        gate.setup();
        gate.setChannelStateWriter(ChannelStateWriter.NO_OP);
        gate.finishReadRecoveredState();
        while (!gate.getStateConsumedFuture().isDone()) {
            if (gate.pollNext().isPresent()) {
                throw new IllegalStateException("The gate gave data before it had asked for any");
            }
        }
        gate.requestPartitions();
    }
}
