package io.spillway.flink.produce;

import io.spillway.Content;
import io.spillway.Next;
import io.spillway.SpillwayException;
import io.spillway.View;
import io.spillway.Wait;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.wire.StoredEvents;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.Buffer.DataType;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.ResultSubpartition.BufferAndBacklog;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;
import org.apache.flink.runtime.io.network.partition.consumer.LocalInputChannel;
import org.jspecify.annotations.Nullable;

/**
 * Hands a channel buffers of encoded frames. It never waits for the disk, and holds no buffer.
 *
 * <p>It never throws either, since that would close a connection that other channels share. A
 * failure goes out as an event, which needs no credit, and the consumer's gate throws.
 */
final class SpillwayView implements ResultSubpartitionView {
    /** More than a gate has floating buffers for. */
    private static final int MAX_BACKLOG = 1 << 10;

    private final SpillwayResultPartition partition;
    private final BufferAvailabilityListener listener;
    private final Backend backend;
    private final int subpartitions;
    private final boolean isLocal;

    private @Nullable View view;
    private @Nullable Throwable failure;
    private int sequenceNumber;
    private long eventsRead;
    private boolean hasSentOpening;

    /** Set once the failure is sent or the channel has let go. */
    private boolean isDone;

    private boolean lastReadWasEmpty;

    // What the last look ahead found.
    private DataType nextType = DataType.NONE;
    private long nextBytes;

    SpillwayView(
            SpillwayResultPartition partition,
            ResultSubpartitionIndexSet range,
            BufferAvailabilityListener listener,
            Backend backend) {
        this.partition = partition;
        this.listener = listener;
        this.backend = backend;
        this.subpartitions = range.size();
        this.isLocal = listener instanceof LocalInputChannel;
        // A release may call the listener, and that read, before this constructor has returned.
        synchronized (this) {
            try {
                view = partition.openView(range, this::notifyDataAvailable);
            } catch (IOException | RuntimeException refused) {
                failure = refused;
            }
        }
    }

    @Override
    public synchronized @Nullable BufferAndBacklog getNextBuffer() throws IOException {
        int firstNumber = sequenceNumber;
        Buffer buffer = isDone ? null : read();
        lastReadWasEmpty = buffer == null;
        if (buffer == null) {
            return null;
        }
        sequenceNumber++;
        lookAhead();
        int backlog = buffer.getDataType().isBlockingUpstream() ? 0 : backlog();
        return new BufferAndBacklog(buffer, backlog, nextType, firstNumber);
    }

    private @Nullable Buffer read() throws IOException {
        Next next = peek();
        if (next != null && !hasSentOpening) {
            hasSentOpening = true;
            return EventSerializer.toBuffer(backend.greetings.get().opening(backend.host), false);
        }
        if (next != null && view != null) {
            try {
                if (next.content() == Content.EVENT) {
                    return readEvent(view, (int) next.bytes());
                }
                return next.content() == Content.FRAMES ? readFrames(view) : null;
            } catch (IOException | RuntimeException thrown) {
                failure = thrown;
            }
        }
        isDone = true;
        Throwable cause = Objects.requireNonNull(failure);
        boolean isGone =
                cause instanceof SpillwayException.NotFound
                        || cause instanceof SpillwayException.Released;
        String message =
                isGone
                        ? Advice.gone(backend.host, cause, backend.releasePolicy)
                        : Advice.unreadable(backend.host, cause);
        return EventSerializer.toBuffer(backend.greetings.get().failure(message, !isGone), false);
    }

    /** Null once the view has failed or is closed. */
    private @Nullable Next peek() {
        try {
            if (failure != null || view == null) {
                return null;
            }
            Next next = view.peek(Wait.NEVER);
            if (next.content() == Content.END) {
                // No channel asks past its last event, and only a read counts as consumption.
                view.readFrames(ByteBuffer.allocate(0), Wait.NEVER);
            }
            return next;
        } catch (IOException | RuntimeException thrown) {
            failure = thrown;
            return null;
        }
    }

    /**
     * An event comes once for each subpartition, which the gate counts. Over the network, a message
     * for each would cost more than the data of a small partition.
     */
    private @Nullable Buffer readEvent(View source, int length) throws IOException {
        int copiesLeft = subpartitions - (int) (eventsRead % subpartitions);
        int fitting = Math.min(Bundles.MAX_BUFFERS, backend.segmentBytes / length);
        int count = isLocal ? 1 : Math.min(copiesLeft, fitting);
        List<Buffer> copies = new ArrayList<>(count);
        byte[] stored = new byte[length];
        while (copies.size() < count
                && source.readFrames(ByteBuffer.wrap(stored), Wait.NEVER) == Content.EVENT) {
            copies.add(StoredEvents.toBuffer(stored));
            // The receiver refuses an event that blocks its channel as part of a bundle.
            if (copies.get(0).getDataType().isBlockingUpstream()) {
                break;
            }
        }
        if (copies.isEmpty()) {
            return null;
        }
        eventsRead += copies.size();
        // Each copy takes a number, and the caller counts one.
        sequenceNumber += copies.size() - 1;
        return Bundles.of(copies);
    }

    private @Nullable Buffer readFrames(View source) throws IOException {
        NetworkBuffer buffer = backend.outgoingBuffers.take();
        boolean isFilled = false;
        try {
            ByteBuffer bytes = buffer.getNioBuffer(0, backend.segmentBytes);
            isFilled = source.readFrames(bytes, Wait.NEVER) == Content.FRAMES;
            buffer.setSize(bytes.position());
        } finally {
            if (!isFilled) {
                buffer.recycleBuffer();
            }
        }
        return isFilled ? buffer : null;
    }

    /** Netty sends what is announced as an event without credit, so this must be exact. */
    private void lookAhead() {
        Next next = hasSentOpening && !isDone ? peek() : null;
        nextBytes = next != null && next.content() == Content.FRAMES ? next.bytes() : 0;
        if (nextBytes > 0) {
            nextType = DataType.DATA_BUFFER;
        } else {
            // Without a peek, the opening or the failure is next.
            boolean isEvent = next == null ? !isDone : next.content() == Content.EVENT;
            nextType = isEvent ? DataType.EVENT_BUFFER : DataType.NONE;
        }
    }

    private int backlog() {
        return (int)
                Math.min(
                        MAX_BACKLOG, (nextBytes + backend.segmentBytes - 1) / backend.segmentBytes);
    }

    @Override
    public synchronized AvailabilityWithBacklog getAvailabilityAndBacklog(boolean hasCredit) {
        lookAhead();
        return new AvailabilityWithBacklog(
                nextType.isEvent() || (hasCredit && nextType.isBuffer()), backlog());
    }

    @Override
    public void notifyDataAvailable() {
        listener.notifyDataAvailable(this);
    }

    @Override
    public void releaseAllResources() {
        View closing;
        synchronized (this) {
            isDone = true;
            closing = view;
            view = null;
        }
        // Outside the lock, since this may be the consumption that calls the partition back.
        if (closing != null) {
            closing.close();
        }
    }

    /**
     * Channels ask this right after an empty read. A yes would cancel the consumer and rerun
     * nothing, so a release that lands just then shows in the next read, which the listener
     * prompts.
     */
    @Override
    public synchronized boolean isReleased() {
        return isDone || (partition.isReleased() && !lastReadWasEmpty);
    }

    @Override
    public synchronized @Nullable Throwable getFailureCause() {
        if (partition.isReleased()) {
            peek();
        }
        return failure;
    }

    @Override
    public synchronized int getNumberOfQueuedBuffers() {
        return backlog();
    }

    @Override
    public int unsynchronizedGetNumberOfQueuedBuffers() {
        return backlog();
    }

    @Override
    public int peekNextBufferSubpartitionId() {
        // Only hybrid shuffle asks in earnest, and a buffer here may span subpartitions.
        return -1;
    }

    @Override
    public void resumeConsumption() {}

    @Override
    public void acknowledgeAllDataProcessed() {}

    @Override
    public void notifyNewBufferSize(int newBufferSize) {}
}
