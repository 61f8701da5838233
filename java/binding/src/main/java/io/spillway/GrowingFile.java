package io.spillway;

import java.lang.ref.Reference;

/**
 * A new partition whose file can be copied while it is written. It is public for the Flink plugin
 * alone, and may change in any release.
 */
public final class GrowingFile {
    private final Partition partition;

    /**
     * Makes the partition.
     *
     * @param store where
     * @param options how
     * @param id what tells its file from every other; not zero
     * @throws SpillwayException if the library fails
     */
    public GrowingFile(Store store, PartitionOptions options, long id) throws SpillwayException {
        partition = store.createPartition(options, id);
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
     * Tells the writer's thread how much is in the file. Those bytes stay until a view has read
     * them.
     *
     * @return the file's length
     */
    public long bytes() {
        try {
            return Native.partitionFileBytes(partition.handle());
        } finally {
            Reference.reachabilityFence(partition);
        }
    }

    /**
     * Reads the file, from any thread.
     *
     * @param offset where
     * @param buffer whose start is filled
     * @param length the most to read, which must all be in the file
     * @return how much was read, at least one byte
     * @throws SpillwayException if the partition is released, or the disk fails
     */
    public int read(long offset, byte[] buffer, int length) throws SpillwayException {
        try {
            return Native.partitionReadFile(partition.handle(), offset, buffer, length);
        } finally {
            Reference.reachabilityFence(partition);
        }
    }
}
