package io.spillway.it.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.spillway.flink.wire.StreamMessage;
import io.spillway.flink.wire.Wanted;
import io.spillway.testkit.spi.Output;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.ResultSubpartition.BufferAndBacklog;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;

/** Uses a partition's views directly, as the Netty server does. */
final class Views {
    private Views() {}

    static ResultSubpartitionView open(
            Output output, int subpartition, BufferAvailabilityListener listener)
            throws IOException {
        ResultSubpartitionView view =
                output.partition()
                        .getPartitionManager()
                        .createSubpartitionView(
                                output.id(),
                                new ResultSubpartitionIndexSet(subpartition),
                                listener);
        Wanted wanted = new Wanted(0, output.id(), subpartition, subpartition + 1);
        ((StreamMessage.Handler) view).onRequest(List.of(wanted), true);
        return view;
    }

    /** The text in the next buffer, where the stream tells of a failure. */
    static String nextText(ResultSubpartitionView view) throws IOException {
        Buffer buffer = nextData(view);
        try {
            return UTF_8.decode(buffer.getNioBufferReadable()).toString();
        } finally {
            buffer.recycleBuffer();
        }
    }

    /** Waits for the next buffer that is not an event. The caller recycles it. */
    static Buffer nextData(ResultSubpartitionView view) throws IOException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(20);
        while (System.nanoTime() < deadline) {
            BufferAndBacklog next = view.getNextBuffer();
            if (next == null) {
                LockSupport.parkNanos(10_000);
            } else if (next.buffer().isBuffer()) {
                return next.buffer();
            } else {
                next.buffer().recycleBuffer();
            }
        }
        throw new AssertionError(view + " gave no data");
    }
}
