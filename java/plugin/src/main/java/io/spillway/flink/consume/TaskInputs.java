package io.spillway.flink.consume;

import io.spillway.ReleasePolicy;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.backend.TaskContext;
import io.spillway.flink.release.Reruns;
import java.util.List;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.ConnectionManager;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.TaskEventPublisher;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGateFactory;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.throughput.ThroughputCalculator;
import org.apache.flink.util.clock.SystemClock;

/** What the gates of one task share, and the making of Flink's own gates and channels for it. */
final class TaskInputs {
    final Backend backend;
    final KnownHosts knownHosts;
    final Reruns reruns;
    final ReleasePolicy releasePolicy;
    final InputChannelMetrics metrics;
    final NettyShuffleEnvironment netty;
    final TaskEventPublisher events;

    private final ShuffleIOOwnerContext owner;
    private final PartitionProducerStateProvider producerStates;

    /** One of Flink's channels. */
    static final class Channel {
        final NettyShuffleDescriptor partition;
        final ResultSubpartitionIndexSet range;

        Channel(NettyShuffleDescriptor partition, ResultSubpartitionIndexSet range) {
            this.partition = partition;
            this.range = range;
        }
    }

    TaskInputs(
            Gates gates,
            ShuffleIOOwnerContext owner,
            PartitionProducerStateProvider producerStates,
            TaskContext context) {
        this.backend = gates.backend;
        this.knownHosts = gates.knownHosts;
        this.netty = gates.netty;
        this.events = gates.events;
        this.owner = owner;
        this.producerStates = producerStates;
        this.reruns = context.reruns;
        this.releasePolicy = context.settings().releasePolicy;
        this.metrics = new InputChannelMetrics(owner.getInputGroup(), owner.getParentGroup());
    }

    String name() {
        return owner.getOwnerName();
    }

    /** The gate that Flink itself would make. */
    SingleInputGate flinkGate(int index, InputGateDeploymentDescriptor descriptor) {
        return new Factory(netty.getConnectionManager(), List.of())
                .create(owner, index, descriptor, producerStates, metrics);
    }

    /** A gate of Flink's with just these channels, and the buffers that Flink gives as many. */
    SingleInputGate flinkGate(
            int index, Inputs inputs, List<Channel> channels, ConnectionManager connections) {
        ShuffleDescriptor[] partitions =
                channels.stream()
                        .map(channel -> channel.partition)
                        .toArray(ShuffleDescriptor[]::new);
        // Any one subpartition gives each partition one channel, and the factory knows the range.
        var descriptor =
                new InputGateDeploymentDescriptor(
                        inputs.result,
                        inputs.type,
                        new IndexRange(0, 0),
                        partitions.length,
                        List.of()) {
                    private static final long serialVersionUID = 1L;

                    @Override
                    public ShuffleDescriptor[] getShuffleDescriptors() {
                        return partitions;
                    }
                };
        return new Factory(connections, channels)
                .create(owner, index, descriptor, producerStates, metrics);
    }

    /** A gate that is never set up, for the places where Flink insists on one of its own. */
    SingleInputGate emptyGate(int index, Inputs inputs) {
        return new SingleInputGate(
                owner.getOwnerName(),
                index,
                inputs.result,
                inputs.type,
                /* numberOfInputChannels= */ 1,
                producerStates,
                () -> netty.getNetworkBufferPool().createBufferPool(1, 1),
                /* bufferDecompressor= */ null,
                netty.getNetworkBufferPool(),
                /* segmentSize= */ 1,
                new ThroughputCalculator(SystemClock.getInstance()),
                /* bufferDebloater= */ null);
    }

    private final class Factory extends SingleInputGateFactory {
        private final List<Channel> channels;

        Factory(ConnectionManager connections, List<Channel> channels) {
            super(
                    backend.taskManager,
                    netty.getConfiguration(),
                    connections,
                    netty.getResultPartitionManager(),
                    events,
                    netty.getNetworkBufferPool(),
                    null,
                    null);
            this.channels = channels;
        }

        @Override
        protected InputChannel createKnownInputChannel(
                SingleInputGate gate,
                int index,
                int buffers,
                NettyShuffleDescriptor partition,
                ResultSubpartitionIndexSet range,
                ChannelStatistics statistics,
                InputChannelMetrics channelMetrics) {
            ResultSubpartitionIndexSet own = channels.isEmpty() ? range : channels.get(index).range;
            return super.createKnownInputChannel(
                    gate, index, buffers, partition, own, statistics, channelMetrics);
        }
    }
}
