package io.spillway.flink.observe;

import org.apache.flink.annotation.Internal;

/** The accumulators that make up the record of a job. The value of each is a {@link Long}. */
@Internal
public enum JobFigure {
    SHUFFLED("bytesShuffled"),
    STORED("bytesStored"),
    SAVED("bytesSaved"),
    FREED_EARLY("bytesFreedEarly"),
    /** A producer ends before its data is read, so the JobManager renames this when it has been. */
    AWAITING_READERS("bytesAwaitingReaders"),
    COPIED("bytesCopied"),
    REQUESTS("requests"),
    RERUNS_AVOIDED("rerunsAvoided");

    public final String label;
    public final String accumulator;

    JobFigure(String label) {
        this.label = label;
        this.accumulator = "spillway." + label;
    }
}
