package io.spillway.flink.consume;

import io.spillway.StreamReceiver;
import io.spillway.StreamSender;
import io.spillway.flink.backend.Outflow;
import io.spillway.flink.config.Options;
import io.spillway.flink.fetch.CopyQueue;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.Wanted;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Goes on with a gate's channels from their copies, each from the item at which its host failed it.
 * One thread verifies what has been fetched, and waits when the task does not keep up.
 */
final class CopySource implements Source, Feeder {
    private static final Logger LOG = LoggerFactory.getLogger(CopySource.class);
    private static final int MAX_QUEUED_BUFFERS = 16;

    /** A task that takes nothing for so long loses its hold on what was fetched for it. */
    private static final long STALL_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Inputs inputs;
    private final TaskInputs task;
    private final Failures failures;
    private final Runnable wake;
    private final int hosts;
    private final boolean hasAll;

    // The task's thread alone uses these.
    private final BitSet taken = new BitSet();
    private @Nullable Deadline deadline;
    private long seenSteps;
    private int silentTicks;

    // The monitor guards these, and is never held across a request or a callback.
    private @Nullable CopyQueue copies;

    /** In the order of {@link #copies}. The first is being read. */
    private final Deque<Rest> rests = new ArrayDeque<>();

    private final Deque<Buffer> filled = new ArrayDeque<>();
    private @Nullable Thread reader;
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

    /** {@code hosts} counts the TaskManagers that have produced the inputs. */
    CopySource(Inputs inputs, TaskInputs task, Failures failures, Runnable wake, int hosts) {
        this.inputs = inputs;
        this.task = task;
        this.failures = failures;
        this.wake = wake;
        this.hosts = hosts;
        this.hasAll = inputs.areCopied();
    }

    boolean has(int channel) {
        return taken.get(channel);
    }

    /** Otherwise only those have a copy whose host says so. */
    boolean hasAll() {
        return hasAll;
    }

    /** {@code positions} gives null for a channel that needs no more. */
    void takeOver(
            List<Integer> channels,
            IntFunction<StreamReceiver.@Nullable Position> positions,
            String host,
            IOException why) {
        List<Rest> more = new ArrayList<>();
        for (int channel : channels) {
            StreamReceiver.Position from = has(channel) ? null : positions.apply(channel);
            if (from != null) {
                taken.set(channel);
                more.add(new Rest(channel, from));
            }
        }
        if (more.isEmpty()) {
            return;
        }
        LOG.info(
                "{} reads {} inputs from their copies, in place of {}: {}",
                task.name(),
                more.size(),
                host,
                Advice.factsOf(why));
        task.backend.metrics.switchesToCopy.add(more.size());
        if (deadline == null) {
            deadline = new Deadline(task.backend.storeTimeout, task.backend.timers, wake);
        }
        enqueue(more);
    }

    private synchronized void enqueue(List<Rest> more) {
        if (isClosed) {
            return;
        }
        CopyQueue queue =
                copies == null
                        ? new CopyQueue(
                                task.backend.downloads, inputs.result, hosts, inputs.count())
                        : copies;
        copies = queue;
        boolean needsReader = rests.isEmpty();
        for (Rest rest : more) {
            Wanted wanted = inputs.wanted(rest.channel);
            queue.add(copyOf(rest.channel), wanted.start, wanted.end);
            rests.add(rest);
        }
        if (needsReader) {
            task.backend.remoteThreads.execute(() -> readAll(queue));
        }
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException {
        if (deadline == null) {
            return false;
        }
        Buffer buffer;
        synchronized (this) {
            if (failure != null) {
                throw failure;
            }
            buffer = filled.poll();
            // The reader goes on in bursts, and not for each buffer.
            if (filled.size() == MAX_QUEUED_BUFFERS / 2) {
                notifyAll();
            }
            if (buffer == null && deadline.takeTick()) {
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
        long now = steps + (copies == null ? 0 : copies.progress());
        silentTicks = now == seenSteps && !rests.isEmpty() ? silentTicks + 1 : 0;
        seenSteps = now;
        if (silentTicks >= Deadline.TICKS - 1) {
            int channel = rests.element().channel;
            String folder = copyOf(channel).folder().toString();
            String why = Advice.storeIsSilent(folder, task.backend.storeTimeout);
            throw failures.unreadable(this, List.of(channel), why);
        }
    }

    private CopiedDescriptor copyOf(int channel) {
        return (CopiedDescriptor) inputs.descriptor(channel);
    }

    private void readAll(CopyQueue queue) {
        for (Rest rest = nextRest(false); rest != null; rest = nextRest(true)) {
            try {
                read(queue, rest);
            } catch (Throwable thrown) {
                // Anything at all, since the task would else wait for this channel.
                String why =
                        thrown instanceof IOException
                                ? String.valueOf(thrown.getMessage())
                                : thrown.toString();
                IOException explained = failures.unreadable(this, List.of(rest.channel), why);
                synchronized (this) {
                    failure = explained;
                }
                wake.run();
            }
        }
    }

    private synchronized @Nullable Rest nextRest(boolean hasReadOne) {
        if (hasReadOne && copies != null) {
            rests.remove();
            copies.removeFirst();
        }
        Rest rest = isClosed || failure != null ? null : rests.peek();
        reader = rest == null ? null : Thread.currentThread();
        steps++;
        return rest;
    }

    private void read(CopyQueue queue, Rest rest) throws IOException, InterruptedException {
        long tag = Protocol.tagOf(inputs.partition(rest.channel));
        try (var outflow =
                new Outflow(task.backend, new StreamSender(queue.first(), rest.from, tag))) {
            while (!outflow.isDone()) {
                Buffer buffer = outflow.poll();
                if (buffer != null) {
                    hand(buffer, queue);
                }
            }
        }
    }

    private void hand(Buffer buffer, CopyQueue queue) throws InterruptedException {
        boolean isQueued = false;
        try {
            synchronized (this) {
                awaitRoom(queue);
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

    private synchronized void awaitRoom(CopyQueue queue) throws InterruptedException {
        while (!isClosed && filled.size() >= MAX_QUEUED_BUFFERS) {
            TimeUnit.NANOSECONDS.timedWait(this, STALL_NANOS);
            if (filled.size() >= MAX_QUEUED_BUFFERS) {
                queue.rest();
            }
        }
        if (isClosed) {
            throw new InterruptedException();
        }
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
            if (copies != null) {
                copies.close(reader != null);
            }
            if (reader != null) {
                reader.interrupt();
            }
            notifyAll();
        }
        dropped.forEach(Buffer::recycleBuffer);
    }
}
