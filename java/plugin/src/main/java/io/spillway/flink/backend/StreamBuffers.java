package io.spillway.flink.backend;

import java.util.ArrayDeque;
import java.util.Deque;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.io.network.buffer.FreeingBufferRecycler;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The buffers that streams are filled and decoded into. One is taken only when data is asked for,
 * so few are out at once. If stalled consumers hold all the direct ones, heap buffers stand in, and
 * no reader waits.
 */
@Internal
public final class StreamBuffers {
    private static final Logger LOG = LoggerFactory.getLogger(StreamBuffers.class);

    private final int segmentBytes;
    private final Deque<MemorySegment> spare = new ArrayDeque<>();
    private long unallocatedBytes;

    public StreamBuffers(int segmentBytes, long maxDirectBytes) {
        this.segmentBytes = segmentBytes;
        this.unallocatedBytes = maxDirectBytes;
    }

    public NetworkBuffer take() {
        MemorySegment segment;
        boolean allocates;
        synchronized (this) {
            segment = spare.pollLast();
            allocates = segment == null && unallocatedBytes >= segmentBytes;
            unallocatedBytes -= allocates ? segmentBytes : 0;
        }
        if (allocates) {
            segment = allocateDirect();
        }
        return segment != null
                ? new NetworkBuffer(segment, this::recycle)
                : new NetworkBuffer(
                        MemorySegmentFactory.allocateUnpooledSegment(segmentBytes),
                        FreeingBufferRecycler.INSTANCE);
    }

    /** A job may have used up the JVM's direct memory. Failing here would close a connection. */
    private @Nullable MemorySegment allocateDirect() {
        try {
            return MemorySegmentFactory.allocateUnpooledOffHeapMemory(segmentBytes);
        } catch (OutOfMemoryError exhausted) {
            // Each attempt costs a full collection, so this is the last.
            synchronized (this) {
                unallocatedBytes = 0;
            }
            LOG.warn("Out of direct memory. More buffers will come from the heap.", exhausted);
            return null;
        }
    }

    private synchronized void recycle(MemorySegment segment) {
        spare.addLast(segment);
    }
}
