package io.spillway.flink.consume;

import io.spillway.flink.wire.StreamMessage;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.PartitionRequestClient;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.PartitionNotFoundException;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One channel on Flink's connection to a host. It keeps its own credit, so that it costs no buffer
 * until its gate wants data. Netty's thread fills it, and the task's thread empties it.
 */
final class HostChannel extends RemoteChannel {
    final Connections.Connection connection;
    private final InnerGate inner;
    private final Runnable onNews;
    private final AtomicInteger unannouncedCredit = new AtomicInteger();

    // The monitor guards these, and is never held while a buffer is taken or recycled.
    private final Deque<Buffer> credit = new ArrayDeque<>();
    private final Deque<Buffer> received = new ArrayDeque<>();
    private @Nullable IOException failure;
    private boolean isClosed;

    /** Only Flink's own shuffle announces data that it has no credit for. */
    volatile boolean hasBacklog;

    HostChannel(
            InnerGate inner,
            ResultPartitionID partition,
            ResultSubpartitionIndexSet range,
            ConnectionID host,
            TaskInputs task,
            Runnable onNews) {
        super(inner, 0, partition, range, host, task);
        this.connection = task.connections.to(host);
        this.inner = inner;
        this.onNews = onNews;
    }

    /** The connection must be made. A failure to send is met by the next poll. */
    void request() {
        send(
                client ->
                        client.requestSubpartition(
                                partitionId, consumedSubpartitionIndexSet, this, 0));
    }

    void send(StreamMessage message) {
        send(client -> client.sendTaskEvent(partitionId, message, this));
    }

    private void send(ThrowingConsumer<PartitionRequestClient, IOException> message) {
        try {
            message.accept(connection.client.join());
        } catch (IOException | RejectedExecutionException closed) {
            onError(closed);
        }
    }

    /** Gives the host credit, until this channel holds {@code share} buffers, full or empty. */
    void grant(int share) {
        inner.holders.add(this);
        int granted = 0;
        for (int held = held(); held + granted < share; granted++) {
            Buffer empty = inner.take(held + granted == 0);
            if (empty == null) {
                break;
            }
            synchronized (this) {
                credit.add(empty);
            }
        }
        if (granted > 0 && unannouncedCredit.getAndAdd(granted) == 0) {
            send(client -> client.notifyCreditAvailable(this));
        }
    }

    /** An event takes no credit. */
    private synchronized int held() {
        int held = credit.size();
        for (Buffer buffer : received) {
            held += buffer.isBuffer() ? 1 : 0;
        }
        return held;
    }

    /** What came before a failure is still good. */
    synchronized @Nullable Buffer poll() throws IOException {
        if (received.isEmpty() && failure != null) {
            throw failure;
        }
        return received.poll();
    }

    void close() {
        List<Buffer> held;
        synchronized (this) {
            isClosed = true;
            held = new ArrayList<>(credit);
            held.addAll(received);
            credit.clear();
            received.clear();
        }
        inner.holders.remove(this);
        held.forEach(Buffer::recycleBuffer);
        var unused = connection.client.thenRun(() -> send(client -> client.close(this)));
    }

    // Netty's thread calls these.

    @Override
    public int getAndResetUnannouncedCredit() {
        return unannouncedCredit.getAndSet(0);
    }

    @Override
    public synchronized @Nullable Buffer requestBuffer() {
        return credit.poll();
    }

    @Override
    public void onBuffer(Buffer buffer, int sequenceNumber, int backlog, int subpartition) {
        boolean isKept;
        synchronized (this) {
            isKept = !isClosed && received.add(buffer);
        }
        if (isKept) {
            onNews.run();
        } else {
            buffer.recycleBuffer();
        }
    }

    /** It has used up a credit, which the next poll replaces. */
    @Override
    public void onEmptyBuffer(int sequenceNumber, int backlog) {
        onNews.run();
    }

    @Override
    public void onSenderBacklog(int backlog) {
        hasBacklog = true;
        onNews.run();
    }

    @Override
    public void onFailedPartitionRequest() {
        onError(new PartitionNotFoundException(partitionId));
    }

    @Override
    public void onError(Throwable cause) {
        synchronized (this) {
            if (failure != null || isClosed) {
                return;
            }
            failure = cause instanceof IOException ? (IOException) cause : new IOException(cause);
        }
        onNews.run();
    }

    @Override
    public synchronized boolean isReleased() {
        return isClosed;
    }

    // Flink's input gauges call these.

    @Override
    public synchronized int unsynchronizedGetNumberOfQueuedBuffers() {
        return received.size();
    }

    @Override
    public synchronized long unsynchronizedGetSizeOfQueuedBuffers() {
        return received.stream().mapToLong(Buffer::getSize).sum();
    }

    @Override
    public synchronized int unsynchronizedGetFloatingBuffersAvailable() {
        return credit.size();
    }
}
