package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * One producer's output: written once, then read any number of times, then released. Thread-safe.
 */
public final class Partition implements AutoCloseable {
    private static final PartitionState[] STATES = PartitionState.values();

    private final Handle handle;
    private final Writer writer;
    private volatile long[] sizesWhenClosed = new long[8];

    // The library refers to the callback weakly, and a collected store would release the partition.
    @SuppressWarnings("unused")
    private final @Nullable Object[] keptAlive;

    Partition(
            Store store,
            long handle,
            long writerHandle,
            PartitionOptions options,
            @Nullable LentPages pages) {
        this.handle = new Handle(this, handle, Native::partitionClose);
        this.keptAlive = new Object[] {store, options.onConsumed};
        this.writer = new Writer(this, writerHandle, options.subpartitions, pages);
    }

    /**
     * Returns the partition's one writer.
     *
     * @return the same object on each call
     */
    public Writer writer() {
        return writer;
    }

    /**
     * Opens a view of the finished partition. This never waits for the disk.
     *
     * @param start the first subpartition
     * @param end the subpartition after the last
     * @param listener told to read again, after {@link Content#PENDING} or a release. It runs on an
     *     I/O thread or on the releasing one, with no lock held, and should return quickly. What it
     *     throws is logged. It does not keep the view from being collected.
     * @return the view, for the caller to close
     * @throws SpillwayException.NotFound if the release policy has freed any of those subpartitions
     * @throws SpillwayException.Released if the scheduler has released the partition
     * @throws SpillwayException if the library fails
     */
    public View openView(int start, int end, @Nullable Runnable listener) throws SpillwayException {
        return new View(this, Native.viewOpen(handle.value, start, end, listener), listener);
    }

    long[] sizes() {
        try {
            long[] sizes = Native.partitionSizes(handle.value);
            return sizes != null ? sizes : sizesWhenClosed;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    long handle() {
        return handle.value;
    }

    /**
     * The scheduler's release: fails the writer and every view, calls the views' listeners, and has
     * the file deleted. It works in any state, any number of times, and waits for no reader and no
     * disk.
     *
     * @param cause what later reads and writes fail with
     */
    public void release(String cause) {
        try {
            Native.partitionRelease(handle.value, cause.getBytes(UTF_8));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Tells where the partition is in its life.
     *
     * @return its present state
     */
    public PartitionState state() {
        try {
            return STATES[Native.partitionState(handle.value)];
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Releases the partition, and closes its writer, for which it waits for a write that is
     * running. Views stay their owners' to close. Closing again does nothing.
     */
    @Override
    public void close() {
        try {
            long[] last = sizes();
            sizesWhenClosed =
                    new long[] {last[0], last[1], last[2], 0, 0, last[5], last[6], last[7]};
        } finally {
            handle.close();
            writer.close();
        }
    }
}
