package io.spillway.flink.observe;

import org.apache.flink.annotation.Internal;

/** What one gate has read. Like Flink's own counters, a gauge may see these a little late. */
@Internal
public final class InputFigures {
    public final Stopwatch waiting = new Stopwatch();
    public long rawBytes;
    public long storedBytes;
    public long bytesFromCopy;
}
