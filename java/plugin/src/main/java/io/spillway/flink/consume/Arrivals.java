package io.spillway.flink.consume;

import java.io.IOException;
import org.apache.flink.runtime.io.network.buffer.Buffer;

/** Takes what a gate's sources deliver. */
interface Arrivals {
    /** The callee recycles the buffer. */
    void onBuffer(Source source, Buffer buffer);

    void onEnd(Source source) throws IOException;

    /** Nothing more can be had from a source. Without copies, this throws {@code failure}. */
    void onLost(Source source, IOException failure) throws IOException;
}
