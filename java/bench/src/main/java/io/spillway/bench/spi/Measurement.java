package io.spillway.bench.spi;

/** The figures of one run. */
public record Measurement(
        Cost write, Cost read, long diskBytes, long peakMemoryBytes, Disk.Reads diskReads) {
    public double wallSeconds() {
        return write.wallSeconds() + read.wallSeconds();
    }

    public double cpuSeconds() {
        return write.cpuSeconds() + read.cpuSeconds();
    }

    public long heapBytes() {
        return write.heapBytes() + read.heapBytes();
    }
}
