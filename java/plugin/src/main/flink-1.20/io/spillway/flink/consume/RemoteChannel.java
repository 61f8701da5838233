package io.spillway.flink.consume;

import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.consumer.RemoteInputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** The channel of Flink 1.20 to 2.2, with no buffers and no retries of its own. */
class RemoteChannel extends RemoteInputChannel {
    RemoteChannel(
            SingleInputGate gate,
            int index,
            ResultPartitionID partition,
            ResultSubpartitionIndexSet range,
            ConnectionID host,
            TaskInputs task) {
        super(
                gate,
                index,
                partition,
                range,
                host,
                task.netty.getConnectionManager(),
                0,
                0,
                0,
                0,
                task.metrics.getNumBytesInRemoteCounter(),
                task.metrics.getNumBuffersInRemoteCounter(),
                ChannelStateWriter.NO_OP);
    }
}
