package io.spillway.flink.consume;

import io.spillway.Decoder;
import io.spillway.SpillwayException;
import io.spillway.flink.backend.Backend;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.BufferRecycler;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.jspecify.annotations.Nullable;

/**
 * The one buffer of frames that a gate is decoding. The task's thread decodes, and any thread may
 * close.
 */
final class FrameDecoding {
    private final Backend backend;

    /** A task recycles each decoded buffer before it asks for the next, so one spare is enough. */
    private final AtomicReference<@Nullable MemorySegment> spare = new AtomicReference<>();

    private final BufferRecycler recycler = spare::set;

    private volatile @Nullable Held held;
    private volatile boolean isClosed;

    private static final class Held {
        final BufferOrEvent source;
        final ByteBuffer frames;
        final Decoder decoder;

        Held(BufferOrEvent source, Decoder decoder) {
            this.source = source;
            this.frames = source.getBuffer().getNioBufferReadable();
            this.decoder = decoder;
        }
    }

    FrameDecoding(Backend backend) {
        this.backend = backend;
    }

    boolean hasFrames() {
        return held != null;
    }

    void accept(BufferOrEvent frames, Decoder decoder) {
        held = new Held(frames, decoder);
        if (isClosed) {
            drop();
        }
    }

    /** Decodes up to one network buffer's worth of records. */
    BufferOrEvent decodeNext() throws SpillwayException {
        MemorySegment segment = spare.getAndSet(null);
        if (segment == null) {
            segment = MemorySegmentFactory.allocateUnpooledSegment(backend.segmentBytes);
        }
        ByteBuffer records = ByteBuffer.wrap(segment.getArray());
        Held current;
        // The lock keeps a close from recycling the frames under the decoder.
        synchronized (this) {
            current = held;
            if (current == null) {
                throw new CancelTaskException("Input gate is already closed.");
            }
            current.decoder.decode(current.frames, records);
        }
        backend.metrics.rawBytesDecoded.add(records.position());
        boolean hasMoreFrames = current.frames.hasRemaining();
        if (!hasMoreFrames) {
            drop();
        }
        return new BufferOrEvent(
                new NetworkBuffer(
                        segment, recycler, Buffer.DataType.DATA_BUFFER, records.position()),
                current.source.getChannelInfo(),
                hasMoreFrames || current.source.moreAvailable(),
                current.source.morePriorityEvents());
    }

    void close() {
        isClosed = true;
        drop();
    }

    private void drop() {
        Held current;
        synchronized (this) {
            current = held;
            held = null;
        }
        // Outside the lock, since recycling takes Flink's.
        if (current != null) {
            current.source.getBuffer().recycleBuffer();
        }
    }
}
