package io.spillway;

/** A store's counters. Each is read on its own, so they may differ by work in flight. */
public final class Stats {
    private final long[] values;

    Stats(long[] values) {
        this.values = values;
    }

    /**
     * Bytes of records and events that have been encoded.
     *
     * @return bytes
     */
    public long rawBytesWritten() {
        return values[0];
    }

    /**
     * Bytes written to files, headers and index included.
     *
     * @return bytes
     */
    public long storedBytesWritten() {
        return values[1];
    }

    /**
     * Bytes of frames and events that views have delivered.
     *
     * @return bytes
     */
    public long storedBytesRead() {
        return values[2];
    }

    /**
     * Bytes in files now.
     *
     * @return bytes
     */
    public long diskBytesInUse() {
        return values[3];
    }

    /**
     * Partitions not yet released.
     *
     * @return a count
     */
    public long livePartitions() {
        return values[4];
    }

    /**
     * Views neither closed nor released.
     *
     * @return a count
     */
    public long liveViews() {
        return values[5];
    }

    /**
     * Partition files that are open now, whether in use or kept for the next view.
     *
     * @return a count
     */
    public long openFiles() {
        return values[6];
    }

    /**
     * Partitions ended by a release call, a failed writer or the store's close.
     *
     * @return a count
     */
    public long releasedByScheduler() {
        return values[7];
    }

    /**
     * Partitions ended by their release policy.
     *
     * @return a count
     */
    public long releasedByConsumption() {
        return values[8];
    }

    /**
     * Bytes that the incremental policy gave back ahead of the release.
     *
     * @return bytes
     */
    public long bytesFreedEarly() {
        return values[9];
    }

    /**
     * Views that failed on damaged or missing data.
     *
     * @return a count
     */
    public long checksumFailures() {
        return values[10];
    }

    /**
     * Write memory that holds data now.
     *
     * @return bytes
     */
    public long writeMemoryBytes() {
        return values[11];
    }

    /**
     * Read-ahead memory in use now.
     *
     * @return bytes
     */
    public long readMemoryBytes() {
        return values[12];
    }

    /**
     * Time spent in file calls that may wait for the disk, summed over threads.
     *
     * @return nanoseconds
     */
    public long diskWaitNanos() {
        return values[13];
    }

    /**
     * Files of released partitions that could not be deleted yet. The store keeps trying.
     *
     * @return a count
     */
    public long undeletedFiles() {
        return values[14];
    }
}
