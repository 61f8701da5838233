package io.spillway.flink.config;

import org.apache.flink.annotation.Internal;

/** What goes to the remote folder. */
@Internal
public enum RemotePolicy {
    /** Every partition, so that it outlives its TaskManager. */
    DURABLE,
    /** Only the partitions that do not fit the local disk or its quota. */
    OVERFLOW
}
