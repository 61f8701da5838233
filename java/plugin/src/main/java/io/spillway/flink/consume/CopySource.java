package io.spillway.flink.consume;

import io.spillway.FinishedFile;
import io.spillway.StreamReceiver;
import io.spillway.StreamSender;
import io.spillway.flink.backend.Outflow;
import io.spillway.flink.config.Options;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Parts;
import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.Wanted;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Goes on with a gate's channels from their copies, each from the item at which its host failed it.
 * A few threads read, and wait when the task does not keep up.
 */
final class CopySource implements Source, Feeder {
    private static final Logger LOG = LoggerFactory.getLogger(CopySource.class);
    private static final int MAX_READERS = 4;
    private static final int MAX_QUEUED_BUFFERS = 8;

    private final Inputs inputs;
    private final TaskInputs task;
    private final Failures failures;
    private final Runnable wake;

    // The task's thread alone uses these.
    private final BitSet taken = new BitSet();
    private @Nullable Deadline deadline;
    private long seenSteps;
    private int silentTicks;

    // The monitor guards these, and is never held across a request or a callback.
    private final Deque<Rest> waiting = new ArrayDeque<>();
    private final Map<Thread, Rest> reading = new HashMap<>();
    private final Deque<Buffer> filled = new ArrayDeque<>();
    private int readers;
    private long steps;
    private @Nullable IOException failure;
    private boolean isClosed;

    /** What is left of one channel. */
    private static final class Rest {
        final int channel;
        final StreamReceiver.Position from;

        Rest(int channel, StreamReceiver.Position from) {
            this.channel = channel;
            this.from = from;
        }
    }

    CopySource(Inputs inputs, TaskInputs task, Failures failures, Runnable wake) {
        this.inputs = inputs;
        this.task = task;
        this.failures = failures;
        this.wake = wake;
    }

    boolean has(int channel) {
        return taken.get(channel);
    }

    /** {@code positions} gives null for a channel that needs no more. */
    void takeOver(
            List<Integer> channels,
            IntFunction<StreamReceiver.@Nullable Position> positions,
            String host,
            IOException why) {
        List<Rest> rests = new ArrayList<>();
        for (int channel : channels) {
            StreamReceiver.Position from = has(channel) ? null : positions.apply(channel);
            if (from != null) {
                taken.set(channel);
                rests.add(new Rest(channel, from));
            }
        }
        if (rests.isEmpty()) {
            return;
        }
        LOG.info(
                "{} reads {} inputs from their copies, in place of {}: {}",
                task.name(),
                rests.size(),
                host,
                Advice.factsOf(why));
        task.backend.metrics.switchesToCopy.add(rests.size());
        if (deadline == null) {
            deadline =
                    new Deadline(
                            task.backend.hostTimeout.multipliedBy(2), task.backend.timers, wake);
        }
        int more;
        synchronized (this) {
            waiting.addAll(rests);
            more = Math.min(MAX_READERS - readers, rests.size());
            readers += more;
        }
        for (int reader = 0; reader < more; reader++) {
            task.backend.remoteThreads.execute(this::readAll);
        }
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException {
        Buffer buffer;
        synchronized (this) {
            if (failure != null) {
                throw failure;
            }
            buffer = filled.poll();
            notifyAll();
            if (buffer == null && deadline != null && deadline.takeTick()) {
                countSilence();
            }
        }
        if (buffer == null) {
            return false;
        }
        task.metrics.getNumBytesInRemoteCounter().inc(buffer.getSize());
        task.metrics.getNumBuffersInRemoteCounter().inc();
        arrivals.onBuffer(this, buffer);
        return true;
    }

    /** A file system may retry for many minutes on its own. */
    private synchronized void countSilence() throws IOException {
        silentTicks = steps == seenSteps && !reading.isEmpty() ? silentTicks + 1 : 0;
        seenSteps = steps;
        if (silentTicks >= Deadline.TICKS - 1) {
            int channel = reading.values().iterator().next().channel;
            String why =
                    Advice.storeIsSilent(
                            copyOf(channel).folder().toString(),
                            task.backend.hostTimeout.multipliedBy(2));
            throw failures.unreadable(this, List.of(channel), why);
        }
    }

    private CopiedDescriptor copyOf(int channel) {
        return (CopiedDescriptor) inputs.descriptor(channel);
    }

    private void readAll() {
        for (Rest rest = nextRest(); rest != null; rest = nextRest()) {
            try {
                read(rest);
            } catch (Throwable thrown) {
                // Anything at all, since the task would else wait for this channel.
                String why =
                        thrown instanceof IOException
                                ? String.valueOf(thrown.getMessage())
                                : thrown.toString();
                IOException explained = failures.unreadable(this, List.of(rest.channel), why);
                synchronized (this) {
                    failure = failure == null ? explained : failure;
                }
                wake.run();
            }
        }
    }

    private synchronized @Nullable Rest nextRest() {
        Rest rest = isClosed || failure != null ? null : waiting.poll();
        steps++;
        if (rest == null) {
            readers--;
            reading.remove(Thread.currentThread());
        } else {
            reading.put(Thread.currentThread(), rest);
        }
        return rest;
    }

    private void read(Rest rest) throws IOException, InterruptedException {
        CopiedDescriptor copy = copyOf(rest.channel);
        Wanted wanted = inputs.wanted(rest.channel);
        long tag = Protocol.tagOf(wanted.partition);
        try (Parts parts =
                        new Parts(
                                copy.folder(),
                                task.backend.metrics.remoteRetries::increment,
                                this::count);
                FinishedFile file = FinishedFile.open(copy.folder().toString(), parts);
                Outflow outflow =
                        new Outflow(
                                task.backend,
                                new StreamSender(
                                        file,
                                        copy.fileId(),
                                        rest.from,
                                        tag,
                                        wanted.start,
                                        wanted.end))) {
            while (!outflow.isDone()) {
                Buffer buffer = outflow.poll();
                if (buffer != null) {
                    hand(buffer);
                }
            }
        }
    }

    private void count(int bytes) {
        task.backend.metrics.remoteBytesRead.add(bytes);
        synchronized (this) {
            steps++;
        }
    }

    private void hand(Buffer buffer) throws InterruptedException {
        boolean isQueued = false;
        try {
            synchronized (this) {
                while (!isClosed && filled.size() >= MAX_QUEUED_BUFFERS) {
                    wait();
                }
                if (isClosed) {
                    throw new InterruptedException();
                }
                isQueued = filled.add(buffer);
                steps++;
            }
        } finally {
            if (!isQueued) {
                buffer.recycleBuffer();
            }
        }
        wake.run();
    }

    @Override
    public int[] channels() {
        return taken.stream().toArray();
    }

    @Override
    public String host() {
        return "its TaskManager, nor from " + Options.REMOTE_DIR.key();
    }

    /** Reading a copy consumes nothing. */
    @Override
    public void confirm(int ends) {}

    @Override
    public void abandon() {
        close();
    }

    @Override
    public void close() {
        if (deadline != null) {
            deadline.close();
        }
        List<Buffer> dropped;
        synchronized (this) {
            isClosed = true;
            dropped = List.copyOf(filled);
            filled.clear();
            reading.keySet().forEach(Thread::interrupt);
            notifyAll();
        }
        dropped.forEach(Buffer::recycleBuffer);
    }
}
