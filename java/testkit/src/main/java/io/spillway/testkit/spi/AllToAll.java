package io.spillway.testkit.spi;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.ExecutionGraphID;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.scheduler.strategy.ExecutionVertexID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;

/**
 * A blocking exchange in which each consumer reads its own subpartition of every producer. All
 * descriptors are made up front, so that starting a task costs only what the shuffle does.
 */
public final class AllToAll {
    private record Producer(
            ShuffleNode host,
            ShuffleIOOwnerContext task,
            ResultPartitionDeploymentDescriptor output) {}

    private record Consumer(
            ShuffleNode host, ShuffleIOOwnerContext task, InputGateDeploymentDescriptor input) {}

    private final ExecutionGraphID job = new ExecutionGraphID();
    private final List<Producer> producers = new ArrayList<>();
    private final List<Consumer> consumers = new ArrayList<>();

    /** The producers are dealt out to their hosts in turn. */
    public AllToAll(
            List<ShuffleNode> producerHosts,
            int producerCount,
            ShuffleNode consumerHost,
            int consumerCount) {
        this(
                producerHosts,
                producerCount,
                List.of(consumerHost),
                consumerCount,
                UnaryOperator.identity());
    }

    /**
     * So are the consumers here. {@code master} does to descriptors what a shuffle master would.
     */
    public AllToAll(
            List<ShuffleNode> producerHosts,
            int producerCount,
            List<ShuffleNode> consumerHosts,
            int consumerCount,
            UnaryOperator<NettyShuffleDescriptor> master) {
        IntermediateDataSetID result = new IntermediateDataSetID();
        OutputSpec spec = OutputSpec.blocking(consumerCount);
        for (ExecutionAttemptID attempt : attempts(producerCount)) {
            ShuffleNode host = producerHosts.get(attempt.getSubtaskIndex() % producerHosts.size());
            producers.add(
                    new Producer(
                            host,
                            host.newTask("producer", attempt),
                            host.describe(spec, attempt, result, producerCount, master)));
        }
        for (ExecutionAttemptID attempt : attempts(consumerCount)) {
            ShuffleNode host = consumerHosts.get(attempt.getSubtaskIndex() % consumerHosts.size());
            consumers.add(
                    new Consumer(
                            host,
                            host.newTask("consumer", attempt),
                            input(result, spec, attempt.getSubtaskIndex())));
        }
    }

    /** Creates a producer's output, ready for writing. */
    public Output startProducer(int index) throws IOException {
        Producer producer = producers.get(index);
        Output output = producer.host.declare(producer.task, List.of(producer.output)).get(0);
        output.partition().setup();
        return output;
    }

    /** Creates a consumer's gate, which has asked for its partitions. */
    public IndexedInputGate startConsumer(int index) throws IOException, InterruptedException {
        Consumer consumer = consumers.get(index);
        return consumer.host.open(consumer.task, List.of(consumer.input)).get(0);
    }

    /** The scheduler's release of every output. The files may go later. */
    public void release() {
        for (Producer producer : producers) {
            ShuffleDescriptor output = producer.output.getShuffleDescriptor();
            producer.host
                    .environment()
                    .releasePartitionsLocally(List.of(output.getResultPartitionID()));
        }
    }

    private List<ExecutionAttemptID> attempts(int count) {
        JobVertexID vertex = new JobVertexID();
        List<ExecutionAttemptID> attempts = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            attempts.add(new ExecutionAttemptID(job, new ExecutionVertexID(vertex, index), 0));
        }
        return attempts;
    }

    /** As a TaskManager hands it to the shuffle: with its channels already deserialized. */
    @SuppressWarnings("serial") // It never leaves this process.
    private InputGateDeploymentDescriptor input(
            IntermediateDataSetID result, OutputSpec spec, int subpartition) {
        ShuffleDescriptor[] channels =
                producers.stream()
                        .map(producer -> producer.output.getShuffleDescriptor())
                        .toArray(ShuffleDescriptor[]::new);
        IndexRange range = new IndexRange(subpartition, subpartition);
        return new InputGateDeploymentDescriptor(
                result, spec.type(), range, channels.length, List.of()) {
            @Override
            public ShuffleDescriptor[] getShuffleDescriptors() {
                return channels;
            }
        };
    }
}
