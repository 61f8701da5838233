package io.spillway.flink.produce;

import java.util.List;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.FullyFilledBuffer;

/** Puts several copies of an event into one network message. */
final class Bundles {
    static final int MAX_BUFFERS = 256;

    private Bundles() {}

    /** The copies must be equal: Flink's receiver reads each from the message's start. */
    static Buffer of(List<Buffer> copies) {
        Buffer first = copies.get(0);
        if (copies.size() == 1) {
            return first;
        }
        FullyFilledBuffer bundle =
                new FullyFilledBuffer(first.getDataType(), copies.size() * first.getSize(), false);
        copies.forEach(bundle::addPartialBuffer);
        return bundle;
    }
}
