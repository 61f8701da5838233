package io.spillway.flink.consume;

import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.StreamMessage;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.PartitionNotFoundException;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannelID;
import org.jspecify.annotations.Nullable;

/** A gate's end of the stream from one other TaskManager. The task's thread alone uses it. */
final class HostStream implements Source {
    enum Phase {
        CONNECTING,
        AWAITING_GREETING,
        /** The channel is open and has no credit. */
        AWAITING_TURN,
        STREAMING,
        ENDED
    }

    /** A host that has not greeted for a whole tick may not know the service partition. */
    private static final int TICKS_UNTIL_PROBE = 2;

    final ResourceID taskManager;

    /** Whether it is in its window's queue of streams to poll. Any thread sets this. */
    final AtomicBoolean hasNews = new AtomicBoolean();

    Phase phase = Phase.CONNECTING;

    /** The window's ticks since the host was last heard. */
    int silentTicks;

    private final HostWindow window;
    private final int[] channels;
    private final ConnectionID address;
    private String host;
    private @Nullable HostChannel channel;
    private boolean hasDelivered;

    /** What ended the first connection. A stream gets one more. */
    private @Nullable IOException disconnection;

    HostStream(HostWindow window, ResourceID taskManager, int[] channels) {
        this.window = window;
        this.taskManager = taskManager;
        this.channels = channels;
        InetSocketAddress socket =
                window.inputs.descriptor(channels[0]).getConnectionId().getAddress();
        address = new ConnectionID(taskManager, socket, 0);
        host = socket.getHostString() + " (TaskManager " + taskManager + ")";
    }

    void open() {
        open(Protocol.SERVICE, new ResultSubpartitionIndexSet(0));
    }

    /** Asks for a real partition. Spillway greets there too, and Flink's own shuffle sends data. */
    private void probe() {
        open(window.inputs.partition(channels[0]), window.inputs.range(channels[0]));
    }

    private boolean awaitsService() {
        return phase == Phase.AWAITING_GREETING
                && channel().getPartitionId().equals(Protocol.SERVICE);
    }

    private void open(ResultPartitionID partition, ResultSubpartitionIndexSet range) {
        abandon();
        phase = Phase.CONNECTING;
        Runnable onNews = () -> window.onNews(this);
        channel = new HostChannel(window.inner, partition, range, address, window.task, onNews);
        CompletableFuture<?> client = channel.connection.client;
        if (client.isDone() && !client.isCompletedExceptionally()) {
            request();
        } else {
            var unused = client.whenComplete((made, failure) -> onNews.run());
        }
    }

    private void request() {
        channel().request();
        phase = Phase.AWAITING_GREETING;
        // A greeting that shows a host to be alive after a disconnection must be a new one.
        if (awaitsService() && channel().connection.hasGreeted && disconnection == null) {
            awaitTurn();
        }
    }

    private void awaitTurn() {
        phase = Phase.AWAITING_TURN;
        window.onReady(this);
    }

    void start(int share, boolean consumes) {
        phase = Phase.STREAMING;
        channel().grant(share);
        channel().send(StreamMessage.request(id(), window.inputs.wanted(channels), consumes));
    }

    /** The next buffer of data, or null. At the end of the stream the phase changes. */
    @Nullable Buffer poll() throws IOException {
        if (phase == Phase.CONNECTING && channel().connection.client.isDone()) {
            try {
                channel().connection.client.join();
            } catch (CompletionException failure) {
                throw window.failures.unreachable(this, failure.getCause());
            }
            request();
        }
        Buffer item = receive();
        while (item != null && !item.isBuffer()) {
            onEvent(item);
            item = receive();
        }
        if (phase == Phase.STREAMING) {
            hasDelivered |= item != null;
            channel().grant(window.share());
        } else if (phase == Phase.AWAITING_GREETING && channel().hasBacklog) {
            throw window.failures.notSpillway(this);
        }
        return item;
    }

    private @Nullable Buffer receive() throws IOException {
        try {
            Buffer item = phase == Phase.ENDED ? null : channel().poll();
            silentTicks = item == null ? silentTicks : 0;
            return item;
        } catch (PartitionNotFoundException failure) {
            if (!awaitsService()) {
                throw window.failures.notFound(this, Failures.channelsOf(this), "");
            }
            probe();
        } catch (IOException failure) {
            reconnect(failure);
        }
        return null;
    }

    /**
     * A stream that has given no data starts again. Any other cannot, and connects only to learn
     * whether the host is lost: the task's one failure must then have the producers run again.
     */
    private void reconnect(IOException failure) throws IOException {
        channel().connection.isBroken = true;
        if (disconnection != null && phase == Phase.AWAITING_GREETING) {
            throw window.failures.unreachable(this, failure);
        }
        if (disconnection != null || (hasDelivered && window.hasCopies)) {
            throw failure;
        }
        disconnection = failure;
        open();
    }

    private void onEvent(Buffer event) throws IOException {
        String greeter;
        try {
            greeter = StreamMessage.greeterIn(event);
        } finally {
            event.recycleBuffer();
        }
        if (greeter == null && phase == Phase.AWAITING_GREETING) {
            throw window.failures.notSpillway(this);
        }
        if (greeter == null) {
            abandon();
            return;
        }
        host = greeter;
        if (phase == Phase.AWAITING_GREETING) {
            channel().connection.hasGreeted = true;
            if (hasDelivered) {
                throw Objects.requireNonNull(disconnection);
            }
            awaitTurn();
        }
    }

    /** Counts a tick without a word, and asks for one. */
    void tick() {
        silentTicks++;
        if (silentTicks >= TICKS_UNTIL_PROBE && awaitsService()) {
            probe();
        } else if (silentTicks == 1 && (phase == Phase.AWAITING_TURN || phase == Phase.STREAMING)) {
            channel().send(StreamMessage.ping(id()));
        }
    }

    @Override
    public void confirm(int ends) {
        if (phase == Phase.STREAMING) {
            channel().send(StreamMessage.confirmation(id(), ends));
        }
    }

    @Override
    public void abandon() {
        phase = Phase.ENDED;
        if (channel != null) {
            channel.close();
            channel = null;
        }
    }

    private HostChannel channel() {
        return Objects.requireNonNull(channel);
    }

    private InputChannelID id() {
        return channel().getInputChannelId();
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
