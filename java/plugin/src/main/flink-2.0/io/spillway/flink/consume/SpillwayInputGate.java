package io.spillway.flink.consume;

import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.LocalInputChannel;

/** The gate for Flink 2.0 to 2.2. */
final class SpillwayInputGate extends StreamGate {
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
                ChannelStateWriter.NO_OP);
    }

    @Override
    public void resumeGateConsumption() {}

    @Override
    public ResultPartitionType getConsumedPartitionType() {
        return inputs.type;
    }
}
