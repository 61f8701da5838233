package io.spillway.flink.consume;

import java.io.IOException;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;

/** Takes what a gate's sources deliver. */
interface Arrivals {
    /** The callee recycles the buffer. */
    void onBuffer(Source source, Buffer buffer);

    /** Data or an event from a producer that runs Flink's own shuffle. */
    void onPlain(int channel, BufferOrEvent item);

    void onEnd(Source source) throws IOException;

    /** Nothing more can be had from a source. Without copies, this throws {@code failure}. */
    void onLost(Source source, IOException failure) throws IOException;
}
