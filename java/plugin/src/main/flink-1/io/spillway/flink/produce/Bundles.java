package io.spillway.flink.produce;

import java.util.List;
import org.apache.flink.runtime.io.network.buffer.Buffer;

/** Flink 1 sends one buffer a message. It opens a channel for each subpartition anyway. */
final class Bundles {
    static final int MAX_BUFFERS = 1;

    private Bundles() {}

    static Buffer of(List<Buffer> copies) {
        return copies.get(0);
    }
}
