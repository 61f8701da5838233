package io.spillway.flink.consume;

import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.runtime.io.PullingAsyncDataInput.EndOfDataStatus;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.jspecify.annotations.Nullable;

/**
 * The gate for blocking inputs. It reads one stream from each TaskManager, and shows the task a
 * channel for each input, as Flink's own gate does.
 *
 * <p>The task's thread reads, and any thread may close. Neither waits for the other: whichever
 * leaves last frees what the gate holds.
 */
@SuppressWarnings("MissingOverride") // Not every Flink version has the methods at the end.
final class StreamGate extends IndexedInputGate {
    private enum Phase {
        NEW,
        /** The next poll ends the recovery of a state that a blocking input never has. */
        RECOVERING,
        RECOVERED,
        /** The task has asked for its inputs, and a producer's place is not known yet. */
        AWAITING_PRODUCERS,
        READING,
        /** The task's thread is inside, and sets the next phase as it leaves. */
        IN_USE,
        FAILED,
        CLOSED
    }

    private static final ConnectionID NOWHERE =
            new ConnectionID(new ResourceID("none"), new InetSocketAddress(0), 0);

    final Inputs inputs;
    final TaskInputs task;
    final InnerGate inner;

    private final int gateIndex;
    private final ChannelEnds ends;
    private final AtomicReference<Phase> phase = new AtomicReference<>(Phase.NEW);
    private final CompletableFuture<Void> recovered = new CompletableFuture<>();
    private volatile CompletableFuture<?> available = new CompletableFuture<>();
    private @Nullable Reading reading;
    private @Nullable IOException failure;

    StreamGate(int gateIndex, Inputs inputs, TaskInputs task) {
        this.gateIndex = gateIndex;
        this.inputs = inputs;
        this.task = task;
        this.ends = new ChannelEnds(inputs);
        this.inner = new InnerGate(gateIndex, inputs, task, this::wake);
    }

    void wake() {
        inputs.figures.waiting.stop();
        available.complete(null);
    }

    /** A release calls this under a monitor that a union of gates takes under its own lock. */
    void wakeLater() {
        try {
            if (!available.isDone()) {
                task.waker.execute(this::wake);
            }
        } catch (RejectedExecutionException stopping) {
            wake();
        }
    }

    @Override
    public CompletableFuture<?> getAvailableFuture() {
        CompletableFuture<?> current = available;
        // Tasks with several inputs compare with this very object.
        return current.isDone() ? AVAILABLE : current;
    }

    @Override
    public void setup() throws IOException {
        Phase same = enter();
        try {
            int streams = Math.min(HostWindow.SIZE, inputs.otherHosts(task.backend.taskManager));
            if (streams > 0) {
                inner.reserve(streams);
            }
        } finally {
            leave(same);
        }
    }

    @Override
    public void requestPartitions() throws IOException {
        Phase next = enter();
        try {
            if (next != Phase.READING && next != Phase.FAILED) {
                next = startReading();
            }
        } finally {
            leave(next);
        }
        wake();
    }

    private Phase startReading() throws IOException {
        if (!inputs.areKnown()) {
            return Phase.AWAITING_PRODUCERS;
        }
        reading = new Reading(this, ends);
        return Phase.READING;
    }

    @Override
    public Optional<BufferOrEvent> getNext() throws IOException, InterruptedException {
        Optional<BufferOrEvent> next = pollNext();
        while (next.isEmpty() && !isFinished()) {
            try {
                available.get();
            } catch (ExecutionException impossible) {
                throw new IllegalStateException(impossible);
            }
            next = pollNext();
        }
        return next;
    }

    @Override
    public Optional<BufferOrEvent> pollNext() throws IOException, InterruptedException {
        if (isFinished()) {
            return Optional.empty();
        }
        Optional<BufferOrEvent> next = pollOnce();
        if (next.isEmpty() && available.isDone()) {
            // What came between that look and this new future has woken the old one.
            available = new CompletableFuture<>();
            next = pollOnce();
        }
        if (next.isPresent()) {
            wake();
        } else if (!available.isDone()) {
            inputs.figures.waiting.start();
        }
        return next;
    }

    private Optional<BufferOrEvent> pollOnce() throws IOException, InterruptedException {
        Phase now = phase.get();
        if (now == Phase.RECOVERING && phase.compareAndSet(now, Phase.RECOVERED)) {
            recovered.complete(null);
        }
        if (now == Phase.NEW || now == Phase.RECOVERING || now == Phase.RECOVERED) {
            return Optional.empty();
        }
        Phase next = enter();
        try {
            if (next == Phase.FAILED) {
                throw Objects.requireNonNull(failure);
            }
            if (next == Phase.AWAITING_PRODUCERS) {
                next = startReading();
            }
            BufferOrEvent item = reading == null ? null : reading.next();
            // The task may go on for long with its other inputs.
            next = isFinished() ? Phase.CLOSED : next;
            return Optional.ofNullable(item);
        } catch (IOException thrown) {
            failure = thrown;
            next = Phase.FAILED;
            wake();
            throw thrown;
        } finally {
            leave(next);
        }
    }

    /** Returns the phase that the gate was in. */
    private Phase enter() {
        Phase before = phase.getAndUpdate(now -> now == Phase.CLOSED ? now : Phase.IN_USE);
        if (before == Phase.CLOSED) {
            throw new CancelTaskException("Input gate is already closed.");
        }
        return before;
    }

    private void leave(Phase next) throws IOException {
        if (!phase.compareAndSet(Phase.IN_USE, next) || next == Phase.CLOSED) {
            free();
        }
    }

    @Override
    public void close() throws IOException {
        Phase before = phase.getAndSet(Phase.CLOSED);
        if (before != Phase.IN_USE && before != Phase.CLOSED) {
            free();
        }
    }

    private void free() throws IOException {
        try (inner) {
            if (reading != null) {
                reading.close();
            }
        } finally {
            wake();
        }
    }

    /** A task asks a channel only what it stands for, so none is kept, and none is ever read. */
    @Override
    public InputChannel getChannel(int channel) {
        return new RemoteChannel(
                inner, channel, inputs.partition(channel), inputs.range(channel), NOWHERE, task);
    }

    @Override
    public boolean isFinished() {
        return ends.areAllFinished();
    }

    @Override
    public EndOfDataStatus hasReceivedEndOfData() {
        return ends.dataStatus();
    }

    @Override
    public int getGateIndex() {
        return gateIndex;
    }

    @Override
    public int getNumberOfInputChannels() {
        return inputs.count();
    }

    @Override
    public List<InputChannelInfo> getChannelInfos() {
        return infosOf(channel -> true);
    }

    @Override
    public List<InputChannelInfo> getUnfinishedChannels() {
        return infosOf(channel -> !ends.isFinished(channel));
    }

    private List<InputChannelInfo> infosOf(IntPredicate isWanted) {
        return IntStream.range(0, inputs.count())
                .filter(isWanted)
                .mapToObj(channel -> new InputChannelInfo(gateIndex, channel))
                .collect(toList());
    }

    @Override
    public void sendTaskEvent(TaskEvent event) throws IOException {
        throw new IOException(
                "A task cannot send an event to a blocking input, because its producers have finished.");
    }

    // A blocking input has no state to recover, no checkpoints, and no producer to hold back.

    /**
     * The next poll ends the recovery. A task fails if another thread does, and is a moment late.
     */
    @Override
    public void finishReadRecoveredState() {
        phase.compareAndSet(Phase.NEW, Phase.RECOVERING);
        wake();
    }

    @Override
    public CompletableFuture<Void> getStateConsumedFuture() {
        return recovered;
    }

    @Override
    public void setChannelStateWriter(ChannelStateWriter writer) {}

    @Override
    public void checkpointStarted(CheckpointBarrier barrier) {}

    @Override
    public void checkpointStopped(long checkpointId) {}

    @Override
    public void convertToPriorityEvent(int channel, int sequenceNumber) {}

    @Override
    public void resumeConsumption(InputChannelInfo channel) {}

    @Override
    public void acknowledgeAllRecordsProcessed(InputChannelInfo channel) {}

    @Override
    public void triggerDebloating() {}

    public void resumeGateConsumption() {}

    public ResultPartitionType getConsumedPartitionType() {
        return inputs.type;
    }

    public CompletableFuture<Void> getBufferFilteringCompleteFuture() {
        return recovered;
    }

    /** Only Flink's own channels heed this. */
    public void setCheckpointingDuringRecoveryEnabled(boolean enabled) {}

    public boolean isCheckpointingDuringRecoveryEnabled() {
        return false;
    }
}
