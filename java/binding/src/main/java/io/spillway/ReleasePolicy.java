package io.spillway;

/**
 * What a partition does as its subpartitions are consumed. A subpartition is consumed when its last
 * open view closes, and some view has read it to its end.
 */
public enum ReleasePolicy {
    /** Nothing: the data stays until {@link Partition#release}. */
    SCHEDULER(0),
    /** When all are consumed, it releases itself and calls back. */
    CONSUMED(1),
    /**
     * As {@link #CONSUMED}, and each consumed subpartition's disk blocks go back at once, if the
     * file system can punch holes.
     */
    INCREMENTAL(2);

    final int number;

    ReleasePolicy(int number) {
        this.number = number;
    }
}
