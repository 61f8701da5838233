package io.spillway;

import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * A new partition whose writer sends it to the remote folder, and goes on there when the disk takes
 * no more. It is public for the Flink plugin alone, and may change in any release.
 */
public final class Upload {
    final RemoteCopies remote;
    final CopyAddress address;
    final boolean isDurable;

    /** The library refers to it weakly. */
    final Runnable onWhole;

    private final Partition partition;

    /**
     * Makes the partition. Its release ends the upload, and deletes all but a whole durable copy.
     *
     * @param remote what makes the requests
     * @param options of the partition
     * @param address of its copy
     * @param isDurable whether it is sent even if it fits the disk
     * @param onWhole called from any thread, once a durable copy is whole
     * @throws SpillwayException if the library fails
     */
    public Upload(
            RemoteCopies remote,
            PartitionOptions options,
            CopyAddress address,
            boolean isDurable,
            Runnable onWhole)
            throws SpillwayException {
        this.remote = remote;
        this.address = address;
        this.isDurable = isDurable;
        this.onWhole = onWhole;
        partition = remote.store.createPartition(options, this);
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
     * Follows the writer's finish. It returns when a durable copy is whole, or the store is down.
     *
     * @param summary stored when all else is, or null
     * @throws SpillwayException if the upload was abandoned, or the file cannot be read back
     */
    public void complete(byte @Nullable [] summary) throws SpillwayException {
        try {
            Native.uploadComplete(partition.handle(), summary);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Ends the upload, and has even a whole copy deleted. This waits for nothing. */
    public void abandon() {
        try {
            Native.uploadAbandon(partition.handle());
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
