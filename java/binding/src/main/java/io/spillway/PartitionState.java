package io.spillway;

/** Where a partition is in its life. */
public enum PartitionState {
    // The library knows these by their order.

    /** Its writer has not finished. */
    WRITING,
    /** All of it can be read. */
    FINISHED,
    /** Some subpartitions were consumed and freed. The others can be read. */
    PARTLY_FREED,
    /** Its policy released it. */
    CONSUMED,
    /** A release call, a failed writer or the store's close released it. */
    RELEASED,
}
