package io.spillway.bench.spi;

/** The figures of one run. */
record Measurement(
        Cost write, Cost read, long diskBytes, long peakMemoryBytes, Disk.Reads diskReads) {
    double wallSeconds() {
        return write.wallSeconds() + read.wallSeconds();
    }

    double cpuSeconds() {
        return write.cpuSeconds() + read.cpuSeconds();
    }

    long heapBytes() {
        return write.heapBytes() + read.heapBytes();
    }
}
