package io.spillway.flink.consume;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.LocalInputChannel;

/** The gate for Flink 2.3. */
final class SpillwayInputGate extends StreamGate {
    private volatile boolean checkpointsDuringRecovery;

    SpillwayInputGate(int gateIndex, Inputs inputs, TaskInputs task) {
        super(gateIndex, inputs, task);
    }

    /** A task asks a channel only what it stands for, so none is kept, and none is ever read. */
    @Override
    public InputChannel getChannel(int channel) {
        return new LocalInputChannel(
                networkGate(),
                channel,
                inputs.partition(channel),
                inputs.range(channel),
                task.netty.getResultPartitionManager(),
                task.events,
                0,
                0,
                task.metrics.getNumBytesInLocalCounter(),
                task.metrics.getNumBuffersInLocalCounter(),
                ChannelStateWriter.NO_OP,
                new ArrayDeque<>());
    }

    @Override
    public void resumeGateConsumption() {}

    @Override
    public ResultPartitionType getConsumedPartitionType() {
        return inputs.type;
    }

    @Override
    public CompletableFuture<Void> getBufferFilteringCompleteFuture() {
        return getStateConsumedFuture();
    }

    @Override
    public void setCheckpointingDuringRecoveryEnabled(boolean enabled) {
        checkpointsDuringRecovery = enabled;
    }

    @Override
    public boolean isCheckpointingDuringRecoveryEnabled() {
        return checkpointsDuringRecovery;
    }
}
