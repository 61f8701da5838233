package io.spillway.flink.observe;

import org.apache.flink.annotation.Internal;

/** What one output tells the gauges. Any thread may ask, at any time. */
@Internal
public interface OutputFigures {
    long rawBytes();

    long storedBytes();

    long estimatedLz4Bytes();

    long diskBytesInUse();

    /** The largest subpartition over the mean. */
    double skew();

    long copyWaitNanos();
}
