package io.spillway.testkit.spi;

import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.io.network.buffer.Buffer;

/** Cuts one channel's buffers into records. Only a record that spans buffers is copied. */
public final class RecordSplitter {
    /** Takes a record's bytes, without their length. They are valid only during the call. */
    @FunctionalInterface
    public interface Sink {
        void accept(MemorySegment segment, int offset, int length);
    }

    /** Most channels of a wide gate never hold a part of a record. */
    private static final MemorySegment NO_ROOM = MemorySegmentFactory.allocateUnpooledSegment(0);

    private final Sink sink;
    private MemorySegment partial = NO_ROOM;
    private int partialBytes;

    public RecordSplitter(Sink sink) {
        this.sink = sink;
    }

    /** Passes on every record that ends in this buffer. The caller still has to recycle it. */
    public void accept(Buffer buffer) {
        // Flink's deserializer also reads the segment itself, past the buffer's reader index.
        @SuppressWarnings("deprecation")
        int offset = buffer.getMemorySegmentOffset();
        @SuppressWarnings("deprecation")
        MemorySegment segment = buffer.getMemorySegment();
        accept(segment, offset, offset + buffer.getSize());
    }

    public void accept(MemorySegment segment, int start, int end) {
        int position = partialBytes == 0 ? start : gather(segment, start, end);
        while (end - position >= Integer.BYTES) {
            int length = segment.getIntBigEndian(position);
            if (length < 0 || length > end - position - Integer.BYTES) {
                break;
            }
            sink.accept(segment, position + Integer.BYTES, length);
            position += Integer.BYTES + length;
        }
        gather(segment, position, end);
    }

    /** Fails if the bytes so far end inside a record. */
    public void checkBetweenRecords() {
        if (partialBytes != 0) {
            throw new IllegalStateException("A record breaks off after " + partialBytes + " bytes");
        }
    }

    /** Adds to the partial record, passes it on if it is whole, and returns the new position. */
    private int gather(MemorySegment segment, int start, int end) {
        int position = start;
        while (position < end) {
            int count = Math.min(missingBytes(), end - position);
            if (partialBytes + count > partial.size()) {
                MemorySegment larger =
                        MemorySegmentFactory.allocateUnpooledSegment(2 * (partialBytes + count));
                partial.copyTo(0, larger, 0, partialBytes);
                partial = larger;
            }
            segment.copyTo(position, partial, partialBytes, count);
            position += count;
            partialBytes += count;
            if (missingBytes() == 0) {
                sink.accept(partial, Integer.BYTES, partialBytes - Integer.BYTES);
                partialBytes = 0;
                break;
            }
        }
        return position;
    }

    private int missingBytes() {
        if (partialBytes < Integer.BYTES) {
            return Integer.BYTES - partialBytes;
        }
        int length = partial.getIntBigEndian(0);
        if (length < 0) {
            throw new IllegalStateException("A record's length is " + length);
        }
        return length - (partialBytes - Integer.BYTES);
    }
}
