package io.spillway;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How to make a {@link Partition}. Each setter returns this object. */
public final class PartitionOptions {
    final int subpartitions;
    ReleasePolicy releasePolicy = ReleasePolicy.SCHEDULER;
    boolean selfDelimiting;
    @Nullable Runnable onConsumed;
    @Nullable WriteMemory writeMemory;
    @Nullable Codec codec;
    byte @Nullable [] owner;
    long result;

    /**
     * Starts from the defaults.
     *
     * @param subpartitions 1 to 1,048,576
     */
    public PartitionOptions(int subpartitions) {
        this.subpartitions = subpartitions;
    }

    /**
     * Sets what the partition does as it is consumed.
     *
     * @param releasePolicy {@link ReleasePolicy#SCHEDULER} by default
     * @return this
     */
    public PartitionOptions releasePolicy(ReleasePolicy releasePolicy) {
        this.releasePolicy = Objects.requireNonNull(releasePolicy, "releasePolicy");
        return this;
    }

    /**
     * Says that readers can tell where a record ends, as Flink's can. The store then leaves out the
     * four-byte, big-endian length that it puts before each record, and views deliver frames only.
     *
     * @param selfDelimiting false by default
     * @return this
     */
    public PartitionOptions selfDelimiting(boolean selfDelimiting) {
        this.selfDelimiting = selfDelimiting;
        return this;
    }

    /**
     * Sets what to call after the policy has released the partition. It runs at most once, on the
     * thread that closed the last view, with no lock held, and never if the scheduler's release
     * came first. What it throws is logged.
     *
     * @param onConsumed nothing by default
     * @return this
     */
    public PartitionOptions onConsumed(Runnable onConsumed) {
        this.onConsumed = Objects.requireNonNull(onConsumed, "onConsumed");
        return this;
    }

    /**
     * Lends the writer its memory.
     *
     * @param writeMemory by default, the writer allocates native memory
     * @return this
     */
    public PartitionOptions writeMemory(WriteMemory writeMemory) {
        this.writeMemory = Objects.requireNonNull(writeMemory, "writeMemory");
        return this;
    }
}
