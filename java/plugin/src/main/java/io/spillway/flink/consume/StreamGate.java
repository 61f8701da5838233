package io.spillway.flink.consume;

import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.flink.runtime.checkpoint.channel.ChannelStateWriter;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.execution.CancelTaskException;
import org.apache.flink.runtime.io.network.api.CheckpointBarrier;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * The gate for blocking inputs. It reads one stream from each TaskManager, and shows the task a
 * channel for each input, as Flink's own gate does.
 *
 * <p>The task's thread reads, and any thread may close. Neither waits for the other: whichever
 * leaves last frees what the gate holds.
 */
abstract class StreamGate extends IndexedInputGate {
    private enum State {
        IDLE,
        IN_USE,
        CLOSED
    }

    final Inputs inputs;
    final TaskInputs task;

    private final int gateIndex;
    private final ChannelEnds ends;
    private final Reading reading;
    private final SingleInputGate networkGate;
    private final AtomicReference<State> state = new AtomicReference<>(State.IDLE);
    private final CompletableFuture<Void> recovered = new CompletableFuture<>();
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private volatile CompletableFuture<?> available = new CompletableFuture<>();
    private volatile @Nullable IOException failure;

    private volatile boolean mayEndRecovery;

    /** Another thread has the gate, for {@link SlowWork}. */
    private volatile boolean isAway;

    StreamGate(int gateIndex, Inputs inputs, TaskInputs task) {
        this.gateIndex = gateIndex;
        this.inputs = inputs;
        this.task = task;
        this.ends = new ChannelEnds(inputs);
        this.reading = new Reading(gateIndex, inputs, task, ends, this::wake, this::wakeLater);
        this.networkGate = reading.networkGate().orElseGet(() -> task.emptyGate(gateIndex, inputs));
    }

    /** The gate of Flink's that holds this one's network buffers, if it has any. */
    final SingleInputGate networkGate() {
        return networkGate;
    }

    final CompletableFuture<Void> closeFuture() {
        return closed;
    }

    final void update(NettyShuffleDescriptor partition) {
        inputs.update(partition);
        wake();
    }

    private void wake() {
        inputs.figures.waiting.stop();
        available.complete(null);
    }

    /** A release calls this under a monitor that a union of gates takes under its own lock. */
    private void wakeLater() {
        if (!available.isDone()) {
            elsewhere(this::wake);
        }
    }

    private void elsewhere(Runnable work) {
        try {
            task.backend.remoteThreads.execute(work);
        } catch (RejectedExecutionException stopping) {
            work.run();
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
        enter();
        try {
            reading.setUp();
        } finally {
            leave();
        }
    }

    @Override
    public void requestPartitions() throws IOException {
        enter();
        try {
            reading.request();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new IOException("Interrupted while asking for the inputs.", interrupted);
        } finally {
            leave();
        }
        wake();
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
        if (mayEndRecovery) {
            mayEndRecovery = false;
            recovered.complete(null);
        }
        if (isAway) {
            return Optional.empty();
        }
        IOException earlier = failure;
        if (earlier != null) {
            throw earlier;
        }
        enter();
        SlowWork work = null;
        try {
            BufferOrEvent item = reading.next();
            if (isFinished()) {
                // The task may go on for long with its other inputs.
                state.set(State.CLOSED);
            } else {
                work = reading.slowWork();
            }
            return Optional.ofNullable(item);
        } catch (IOException thrown) {
            failure = thrown;
            wake();
            throw thrown;
        } finally {
            if (work == null) {
                leave();
            } else {
                leaveAfter(work);
            }
        }
    }

    private void leaveAfter(SlowWork work) {
        isAway = true;
        elsewhere(
                () -> {
                    try {
                        try {
                            work.run();
                        } finally {
                            leave();
                        }
                    } catch (Throwable thrown) {
                        failure =
                                thrown instanceof IOException
                                        ? (IOException) thrown
                                        : new IOException(thrown);
                    } finally {
                        isAway = false;
                        wake();
                    }
                });
    }

    private void enter() {
        if (!state.compareAndSet(State.IDLE, State.IN_USE)) {
            throw new CancelTaskException("Input gate is already closed.");
        }
    }

    private void leave() throws IOException {
        if (!state.compareAndSet(State.IN_USE, State.IDLE)) {
            free();
        }
    }

    @Override
    public void close() throws IOException {
        if (state.getAndSet(State.CLOSED) == State.IDLE) {
            free();
        }
    }

    private void free() throws IOException {
        try {
            reading.close();
        } finally {
            closed.complete(null);
            wake();
        }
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
                "The producers of a blocking input have finished, and take no event.");
    }

    // A blocking input has no state to recover, no checkpoints, and no producer to hold back.

    /**
     * The next poll ends the recovery. A task fails if another thread does, and is a moment late.
     */
    @Override
    public void finishReadRecoveredState() {
        mayEndRecovery = true;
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
}
