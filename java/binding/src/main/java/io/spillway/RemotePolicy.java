package io.spillway;

/** What the Flink plugin sends to its remote folder. */
public enum RemotePolicy {
    /** Every partition, so that it outlives its TaskManager. */
    DURABLE,
    /** Only the partitions that do not fit the local disk or its quota. */
    OVERFLOW
}
