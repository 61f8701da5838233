package io.spillway.testkit.spi;

import org.apache.flink.runtime.io.network.partition.ResultPartitionType;

/** What the scheduler tells a producer about one of its outputs. */
public record OutputSpec(ResultPartitionType type, int subpartitions, boolean broadcast) {
    public static OutputSpec blocking(int subpartitions) {
        return new OutputSpec(ResultPartitionType.BLOCKING, subpartitions, false);
    }

    public static OutputSpec pipelined(int subpartitions) {
        return new OutputSpec(ResultPartitionType.PIPELINED_BOUNDED, subpartitions, false);
    }
}
