package io.spillway.flink.produce;

import io.spillway.SpillwayException;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.backend.Outflow;
import io.spillway.flink.wire.StreamMessage;
import io.spillway.flink.wire.Wanted;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.Buffer.DataType;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.ResultSubpartition.BufferAndBacklog;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The host's end of one network channel: it greets, takes the gate's request, and sends all that is
 * asked for. It never waits for the disk, and holds no buffer.
 *
 * <p>It never throws either, since that would close a connection that other channels share. Once it
 * is made, Netty's thread for that connection is the only one to use it.
 */
final class StreamView implements ResultSubpartitionView, StreamMessage.Handler {
    private static final Logger LOG = LoggerFactory.getLogger(StreamView.class);

    private enum State {
        AWAITING_REQUEST,
        SENDING,
        /**
         * A gate that is closed answers anything with a cancellation, which may pass its last
         * confirmation. So the end waits for that, or for a ping, which says that none will come.
         */
        AWAITING_CONFIRMATION,
        ENDING,
        ENDED,
        CLOSED
    }

    private final Backend backend;
    private final BufferAvailabilityListener listener;
    private final Runnable onClose;

    private volatile State state = State.AWAITING_REQUEST;
    private @Nullable Outflow outflow;
    private boolean owesGreeting = true;
    private int sequenceNumber;

    StreamView(Backend backend, BufferAvailabilityListener listener, Runnable onClose) {
        this.backend = backend;
        this.listener = listener;
        this.onClose = onClose;
    }

    @Override
    public void onRequest(List<Wanted> inputs, boolean consumes) {
        if (state != State.AWAITING_REQUEST) {
            return;
        }
        try {
            outflow = new Outflow(backend, inputs, consumes, this::notifyDataAvailable);
            state = State.SENDING;
        } catch (SpillwayException | RuntimeException failure) {
            giveUp(failure);
        }
        notifyDataAvailable();
    }

    @Override
    public void onConfirmation(int ends) {
        if (outflow != null) {
            outflow.confirm(ends);
            if (state == State.AWAITING_CONFIRMATION && outflow.isConfirmed()) {
                state = State.ENDING;
                notifyDataAvailable();
            }
        }
    }

    @Override
    public void onPing() {
        owesGreeting = true;
        if (state == State.AWAITING_CONFIRMATION) {
            state = State.ENDING;
        }
        notifyDataAvailable();
    }

    /** The gate notices a stream that ends early. */
    private void giveUp(Exception failure) {
        LOG.error(
                "Spillway cannot send the rest of a consumer's data, and ends its stream early.",
                failure);
        state = State.ENDING;
    }

    /** Netty sends what is announced as an event without credit, so an event must then come. */
    private DataType nextType() {
        if (state == State.CLOSED || state == State.ENDED) {
            return DataType.NONE;
        }
        if (owesGreeting || state == State.ENDING) {
            return DataType.EVENT_BUFFER;
        }
        return outflow != null && outflow.mayHaveData() ? DataType.DATA_BUFFER : DataType.NONE;
    }

    @Override
    public @Nullable BufferAndBacklog getNextBuffer() throws IOException {
        Buffer buffer = nextType() == DataType.DATA_BUFFER ? nextData() : null;
        if (buffer == null && nextType() == DataType.EVENT_BUFFER) {
            buffer = nextEvent();
        }
        if (buffer == null) {
            return null;
        }
        // The gate gives credit unasked, so there is no backlog to announce.
        return new BufferAndBacklog(buffer, 0, nextType(), sequenceNumber++);
    }

    private @Nullable Buffer nextData() {
        try {
            Outflow source = Objects.requireNonNull(outflow);
            Buffer buffer = source.poll();
            if (source.isDone()) {
                state = source.isConfirmed() ? State.ENDING : State.AWAITING_CONFIRMATION;
            }
            return buffer;
        } catch (SpillwayException | RuntimeException failure) {
            giveUp(failure);
            return null;
        }
    }

    private Buffer nextEvent() throws IOException {
        if (owesGreeting) {
            owesGreeting = false;
            return EventSerializer.toBuffer(backend.greeting, false);
        }
        state = State.ENDED;
        return EventSerializer.toBuffer(EndOfPartitionEvent.INSTANCE, false);
    }

    @Override
    public AvailabilityWithBacklog getAvailabilityAndBacklog(boolean hasCredit) {
        DataType next = nextType();
        return new AvailabilityWithBacklog(next.isEvent() || (hasCredit && next.isBuffer()), 0);
    }

    @Override
    public void notifyDataAvailable() {
        listener.notifyDataAvailable(this);
    }

    @Override
    public void releaseAllResources() {
        state = State.CLOSED;
        onClose.run();
        if (outflow != null) {
            outflow.close();
        }
    }

    @Override
    public boolean isReleased() {
        return state == State.CLOSED;
    }

    /** A partition's failure is an entry of the stream. */
    @Override
    public @Nullable Throwable getFailureCause() {
        return null;
    }

    @Override
    public int getNumberOfQueuedBuffers() {
        return 0;
    }

    @Override
    public int unsynchronizedGetNumberOfQueuedBuffers() {
        return 0;
    }

    @Override
    public int peekNextBufferSubpartitionId() {
        // Only hybrid shuffle asks in earnest.
        return -1;
    }

    @Override
    public void resumeConsumption() {}

    @Override
    public void acknowledgeAllDataProcessed() {}

    @Override
    public void notifyNewBufferSize(int newBufferSize) {}
}
