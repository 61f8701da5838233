package io.spillway.flink.consume;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** Passes on the methods that every supported Flink has, and that do not deliver data. */
abstract class ForwardingInputGate extends IndexedInputGate {
    final SingleInputGate gate;

    ForwardingInputGate(SingleInputGate gate) {
        this.gate = gate;
    }

    @Override
    public void setup() throws IOException {
        gate.setup();
    }

    @Override
    public void requestPartitions() {
        gate.requestPartitions();
    }

    @Override
    public void setChannelStateWriter(ChannelStateWriter writer) {
        gate.setChannelStateWriter(writer);
    }

    @Override
    public CompletableFuture<Void> getStateConsumedFuture() {
        return gate.getStateConsumedFuture();
    }

    @Override
    public void finishReadRecoveredState() throws IOException {
        gate.finishReadRecoveredState();
    }

    @Override
    public int getGateIndex() {
        return gate.getGateIndex();
    }

    @Override
    public int getInputGateIndex() {
        return gate.getInputGateIndex();
    }

    @Override
    public int getNumberOfInputChannels() {
        return gate.getNumberOfInputChannels();
    }

    @Override
    public InputChannel getChannel(int index) {
        return gate.getChannel(index);
    }

    @Override
    public List<InputChannelInfo> getChannelInfos() {
        return gate.getChannelInfos();
    }

    @Override
    public List<InputChannelInfo> getUnfinishedChannels() {
        return gate.getUnfinishedChannels();
    }

    @Override
    public boolean isFinished() {
        return gate.isFinished();
    }

    @Override
    public EndOfDataStatus hasReceivedEndOfData() {
        return gate.hasReceivedEndOfData();
    }

    @Override
    public CompletableFuture<?> getPriorityEventAvailableFuture() {
        return gate.getPriorityEventAvailableFuture();
    }

    @Override
    public void sendTaskEvent(TaskEvent event) throws IOException {
        gate.sendTaskEvent(event);
    }

    @Override
    public void blockConsumption(InputChannelInfo channel) {
        gate.blockConsumption(channel);
    }

    @Override
    public void resumeConsumption(InputChannelInfo channel) throws IOException {
        gate.resumeConsumption(channel);
    }

    @Override
    public void acknowledgeAllRecordsProcessed(InputChannelInfo channel) throws IOException {
        gate.acknowledgeAllRecordsProcessed(channel);
    }

    @Override
    public void checkpointStarted(CheckpointBarrier barrier) throws CheckpointException {
        gate.checkpointStarted(barrier);
    }

    @Override
    public void checkpointStopped(long checkpointId) {
        gate.checkpointStopped(checkpointId);
    }

    @Override
    public void convertToPriorityEvent(int channel, int sequenceNumber) throws IOException {
        gate.convertToPriorityEvent(channel, sequenceNumber);
    }

    @Override
    public void triggerDebloating() {
        gate.triggerDebloating();
    }

    @Override
    public void close() throws IOException {
        gate.close();
    }
}
