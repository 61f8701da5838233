package io.spillway.flink.produce;

import io.spillway.WriteMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.buffer.BufferPool;
import org.jspecify.annotations.Nullable;

/**
 * Lends a writer the network buffers that Flink's sort shuffle would take. It holds the guaranteed
 * ones throughout, so that a write never waits for memory, and the others only until a write-out.
 */
final class NetworkWriteMemory implements WriteMemory {
    private static final int MAX_BUFFERS_PER_SUBPARTITION = 4;

    private final BufferPool pool;
    private final int segmentBytes;
    private final List<MemorySegment> held = new ArrayList<>();
    private int lent;
    private boolean isClosed;

    NetworkWriteMemory(BufferPool pool, int segmentBytes) {
        this.pool = pool;
        this.segmentBytes = segmentBytes;
    }

    /** A pool with the bounds that Flink gives the same partition. */
    static BufferPool createPool(NettyShuffleEnvironment netty, int subpartitions)
            throws IOException {
        // Flink 1.20 can be told to use its hash shuffle, whose guarantee is a buffer each.
        boolean wouldSort = subpartitions >= netty.getConfiguration().sortShuffleMinParallelism();
        int least =
                wouldSort ? netty.getConfiguration().sortShuffleMinBuffers() : subpartitions + 1;
        int most = Math.max(least, MAX_BUFFERS_PER_SUBPARTITION * subpartitions);
        return netty.getNetworkBufferPool()
                .createBufferPool(least, most, subpartitions, Integer.MAX_VALUE, 0);
    }

    /** Waits for the guaranteed buffers. */
    void reserve() throws IOException {
        try {
            for (int count = 0; count < pool.getNumberOfRequiredMemorySegments(); count++) {
                hold(pool.requestMemorySegmentBlocking());
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new IOException("Interrupted while waiting for network buffers.", interrupted);
        }
    }

    private synchronized void hold(MemorySegment segment) throws IOException {
        if (isClosed) {
            pool.recycle(segment);
            throw new IOException("The result partition has been closed.");
        }
        held.add(segment);
    }

    @Override
    public int pageBytes() {
        return segmentBytes;
    }

    @Override
    public int expectedPages() {
        return pool.getNumBuffers();
    }

    @Override
    public synchronized @Nullable ByteBuffer take() throws IOException {
        if (lent == held.size()) {
            MemorySegment segment = pool.requestMemorySegment();
            if (segment == null) {
                return null;
            }
            hold(segment);
        }
        return held.get(lent++).wrap(0, segmentBytes);
    }

    @Override
    public synchronized void giveBack() {
        lent = 0;
        recycleDownTo(pool.getNumberOfRequiredMemorySegments());
    }

    /** Returns every buffer. The writer must be closed first. */
    synchronized void close() {
        isClosed = true;
        recycleDownTo(0);
    }

    private void recycleDownTo(int count) {
        while (held.size() > count) {
            pool.recycle(held.remove(held.size() - 1));
        }
    }
}
