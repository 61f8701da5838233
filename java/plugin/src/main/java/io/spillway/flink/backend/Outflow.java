package io.spillway.flink.backend;

import io.spillway.SpillwayException;
import io.spillway.StreamSender;
import io.spillway.flink.wire.Wanted;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.jspecify.annotations.Nullable;

/** A sender that fills pooled buffers, and knows whether it is worth asking. */
@Internal
public final class Outflow implements AutoCloseable {
    private final StreamBuffers buffers;
    private final StreamSender sender;
    private volatile boolean mayHaveData = true;
    private boolean isDone;
    private boolean isConfirmed;

    /** {@code listener} is told when there may be data again, from any thread. */
    public Outflow(Backend backend, List<Wanted> inputs, boolean consumes, Runnable listener)
            throws SpillwayException {
        buffers = backend.buffers;
        sender =
                backend.partitions.send(
                        inputs,
                        consumes,
                        () -> {
                            mayHaveData = true;
                            listener.run();
                        });
    }

    public boolean mayHaveData() {
        return mayHaveData && !isDone;
    }

    /** Whether every channel has had its end or its failure. */
    public boolean isDone() {
        return isDone;
    }

    /** Null if nothing is to be had without waiting for the disk. */
    public @Nullable Buffer poll() throws SpillwayException {
        if (!mayHaveData()) {
            return null;
        }
        // Before the read, or a call of the listener during it would be lost.
        mayHaveData = false;
        NetworkBuffer buffer = buffers.take();
        ByteBuffer bytes = buffer.getNioBuffer(0, buffer.getMaxCapacity());
        try {
            StreamSender.Progress progress = sender.fill(bytes);
            isConfirmed = progress == StreamSender.Progress.DONE;
            isDone = isConfirmed || progress == StreamSender.Progress.UNCONFIRMED;
            if (progress == StreamSender.Progress.MORE) {
                mayHaveData = true;
            }
            buffer.setSize(bytes.position());
            return bytes.position() > 0 ? buffer : null;
        } finally {
            if (bytes.position() == 0) {
                buffer.recycleBuffer();
            }
        }
    }

    public void confirm(int ends) {
        isConfirmed = sender.confirm(ends) && isDone;
    }

    /** Whether it is done, and the gate has confirmed all that it had to. */
    public boolean isConfirmed() {
        return isConfirmed;
    }

    @Override
    public void close() {
        sender.close();
    }
}
