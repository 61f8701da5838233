package io.spillway.flink.consume;

import io.spillway.flink.wire.Greeting;
import io.spillway.flink.wire.StreamMessage;
import java.io.IOException;
import java.util.function.Function;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.PartitionRequestClient;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannelID;
import org.apache.flink.runtime.io.network.partition.consumer.RemoteInputChannel;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.jspecify.annotations.Nullable;

/** A gate's end of the stream from one other TaskManager. */
final class HostStream implements Source {
    enum State {
        /** The channel asks for a real partition, since the host may run Flink's own shuffle. */
        PROBING,
        STREAMING,
        /** It does, and the channel carries that partition. */
        PLAIN,
        /** Or abandoned. */
        ENDED
    }

    final ResourceID taskManager;
    final TaskInputs.Channel transport;
    State state;

    /** Ticks of the deadline since the host was last heard. */
    int silentTicks;

    private final int[] channels;
    private String host;
    private @Nullable PartitionRequestClient client;
    private @Nullable RemoteInputChannel channel;

    HostStream(
            ResourceID taskManager,
            int[] channels,
            Inputs inputs,
            @Nullable ResultPartitionID service) {
        this.taskManager = taskManager;
        this.channels = channels;
        NettyShuffleDescriptor first = inputs.plainDescriptor(channels[0]);
        ConnectionID connection = first.getConnectionId();
        host = connection.getAddress().getHostString() + " (TaskManager " + taskManager + ")";
        if (service == null) {
            state = State.PROBING;
            transport = new TaskInputs.Channel(first, inputs.range(channels[0]));
        } else {
            state = State.STREAMING;
            var address =
                    new NettyShuffleDescriptor.NetworkPartitionConnectionInfo(
                            connection.getAddress(), connection.getConnectionIndex());
            transport =
                    new TaskInputs.Channel(
                            new NettyShuffleDescriptor(taskManager, address, service),
                            new ResultSubpartitionIndexSet(0));
        }
    }

    /** After Flink's gate has asked for its channels, which may have failed. */
    void connect(Connections connections, InputChannel requested) {
        client = connections.clientOf(taskManager);
        channel = client == null ? null : (RemoteInputChannel) requested;
    }

    /** Counts a tick without a word, and asks for one. Returns whether the deadline has passed. */
    boolean staysSilent() throws IOException {
        if (++silentTicks == 1 && state == State.STREAMING) {
            send(StreamMessage::ping);
        }
        return silentTicks >= Deadline.TICKS;
    }

    void onGreeting(Greeting greeting) {
        host = greeting.host();
    }

    void request(Inputs inputs, boolean consumes) throws IOException {
        state = State.STREAMING;
        send(id -> StreamMessage.request(id, inputs.wanted(channels), consumes));
    }

    @Override
    public void confirm(int ends) {
        try {
            send(id -> StreamMessage.confirmation(id, ends));
        } catch (IOException closed) {
            // The data is only kept longer. If more is awaited, the channel reports the failure.
        }
    }

    @Override
    public void abandon() {
        state = State.ENDED;
    }

    /** Without a connection the channel holds an error, which the next poll meets. */
    private void send(Function<InputChannelID, StreamMessage> message) throws IOException {
        if (client != null && channel != null) {
            client.sendTaskEvent(
                    channel.getPartitionId(), message.apply(channel.getInputChannelId()), channel);
        }
    }

    @Override
    public int[] channels() {
        return channels;
    }

    @Override
    public String host() {
        return host;
    }
}
