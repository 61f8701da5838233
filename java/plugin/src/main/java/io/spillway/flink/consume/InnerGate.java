package io.spillway.flink.consume;

import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.jspecify.annotations.Nullable;

/** A gate of Flink's inside one of Spillway's, which it wakes when there is more. */
final class InnerGate implements AutoCloseable {
    final SingleInputGate gate;
    private final Runnable wake;
    private @Nullable CompletableFuture<?> awaited;

    InnerGate(SingleInputGate gate, Runnable wake) {
        this.gate = gate;
        this.wake = wake;
    }

    /** Flink's channels start by recovering their state, and a blocking input never has any. */
    void request() throws IOException, InterruptedException {
        gate.setChannelStateWriter(ChannelStateWriter.NO_OP);
        gate.finishReadRecoveredState();
        while (!gate.getStateConsumedFuture().isDone()) {
            gate.pollNext();
        }
        gate.requestPartitions();
    }

    @Nullable BufferOrEvent poll() throws IOException, InterruptedException {
        Optional<BufferOrEvent> next = gate.pollNext();
        if (next.isEmpty() && !gate.isFinished()) {
            CompletableFuture<?> available = gate.getAvailableFuture();
            if (available != awaited || available.isDone()) {
                awaited = available;
                var unused = available.thenRun(wake);
            }
        }
        return next.orElse(null);
    }

    @Override
    public void close() throws IOException {
        gate.close();
    }
}
