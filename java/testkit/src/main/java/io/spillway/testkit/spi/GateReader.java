package io.spillway.testkit.spi;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;

/**
 * Reads a gate as a task's mailbox does: it polls, and sleeps whenever the gate says that it has
 * nothing. So a gate that misreports its availability stalls here, as it would in a job.
 */
public final class GateReader {
    private static final int STALL_SECONDS = 60;

    private final InputGate gate;
    private final Function<InputChannelInfo, RecordSplitter> newSplitter;
    private final BiConsumer<InputChannelInfo, AbstractEvent> events;
    private final Map<InputChannelInfo, RecordSplitter> splitters = new HashMap<>();

    /** {@code records} gives the sink of each channel; {@code events} takes all their events. */
    public GateReader(
            InputGate gate,
            Function<InputChannelInfo, RecordSplitter.Sink> records,
            BiConsumer<InputChannelInfo, AbstractEvent> events) {
        this.gate = gate;
        this.newSplitter = channel -> new RecordSplitter(records.apply(channel));
        this.events = events;
    }

    /** Reads to the end, and leaves the gate open. */
    public void readAll() throws IOException, InterruptedException {
        while (!gate.isFinished()) {
            readOne();
        }
        splitters.values().forEach(RecordSplitter::checkBetweenRecords);
    }

    /** Reads one buffer or event. */
    public void readOne() throws IOException, InterruptedException {
        BufferOrEvent next = next(gate);
        if (next.isEvent()) {
            events.accept(next.getChannelInfo(), next.getEvent());
            return;
        }
        try {
            splitters.computeIfAbsent(next.getChannelInfo(), newSplitter).accept(next.getBuffer());
        } finally {
            next.getBuffer().recycleBuffer();
        }
    }

    /** Waits for a gate's next buffer or event. The caller recycles a buffer. */
    public static BufferOrEvent next(InputGate gate) throws IOException, InterruptedException {
        while (!gate.isFinished()) {
            try {
                gate.getAvailableFuture().get(STALL_SECONDS, TimeUnit.SECONDS);
            } catch (ExecutionException | TimeoutException e) {
                throw new IllegalStateException(gate + " did not become available", e);
            }
            Optional<BufferOrEvent> next = gate.pollNext();
            if (next.isPresent()) {
                return next.get();
            }
        }
        throw new IllegalStateException(gate + " has finished");
    }
}
