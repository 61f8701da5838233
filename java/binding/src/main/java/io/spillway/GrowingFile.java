package io.spillway;

import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * A new partition with a place in a remote folder, where it goes on when the disk takes no more. It
 * is public for the Flink plugin alone, and may change in any release.
 */
public final class GrowingFile {
    private final Partition partition;

    // The library refers to it weakly.
    @SuppressWarnings("unused")
    private final Runnable sendAll;

    /** Bytes of the copy that are ready to be sent. */
    public static final class Span {
        /** Where it starts. */
        public final long start;

        /** Where the next one starts. */
        public final long end;

        /** Whether its bytes are in the order of their subpartitions, and not the file's. */
        public final boolean isSorted;

        private Span(long[] words) {
            start = words[0];
            end = words[1];
            isSorted = words[2] != 0;
        }
    }

    /**
     * Makes the partition.
     *
     * @param store where
     * @param options how
     * @param id what tells its file from every other; not zero
     * @param isDurable whether it is sent even if it fits the disk
     * @param sendAll runs inside the writer's calls once the disk takes no more. It must send all
     *     spans, and tell {@link #nextSpan} of that, or else the writer fails.
     * @throws SpillwayException if the library fails
     */
    public GrowingFile(
            Store store, PartitionOptions options, long id, boolean isDurable, Runnable sendAll)
            throws SpillwayException {
        this.sendAll = sendAll;
        partition = store.createPartition(options, id, sendAll, isDurable);
    }

    /**
     * Returns the partition.
     *
     * @return the same object on each call
     */
    public Partition partition() {
        return partition;
    }

    /**
     * Hands the writer's thread the next span.
     *
     * @param sentBytes all before this is in the remote folder, and will not be read again
     * @return null if none is ready
     */
    public @Nullable Span nextSpan(long sentBytes) {
        try {
            long[] words = Native.partitionNextSpan(partition.handle(), sentBytes);
            return words == null ? null : new Span(words);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Reads from one span, on any thread.
     *
     * @param offset where in the copy
     * @param buffer whose start is filled
     * @param length the most to read
     * @return how much was read, at least one byte
     * @throws SpillwayException if the partition is released, or the disk fails
     */
    public int read(long offset, byte[] buffer, int length) throws SpillwayException {
        try {
            return Native.partitionReadCopy(partition.handle(), offset, buffer, length);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Says that the copy is whole, so that the file may go when a writer needs its space. */
    public void markCopied() {
        try {
            Native.partitionIsCopied(partition.handle());
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
