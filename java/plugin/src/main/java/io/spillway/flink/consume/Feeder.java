package io.spillway.flink.consume;

import java.io.IOException;

/** Something that a gate polls for buffers. It wakes the gate when there may be more. */
interface Feeder extends AutoCloseable {
    /** Returns whether anything arrived. */
    boolean poll(Arrivals arrivals) throws IOException, InterruptedException;

    @Override
    void close() throws IOException;
}
