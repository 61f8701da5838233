package io.spillway.flink.consume;

import io.spillway.flink.consume.HostStream.Phase;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.buffer.Buffer;

/**
 * Reads a gate's other hosts, a few at a time. Every host has a channel from the start, so that all
 * are watched for silence at once, but only the streams in the window have buffers.
 */
final class HostWindow implements Feeder {
    /** How many hosts a gate reads at a time. */
    static final int SIZE = 16;

    /**
     * After as many ticks in a row without a word, a host has been silent for the whole timeout. A
     * pause of this process, however long, is one tick, and so is not held against the host.
     */
    private static final int TICKS = 6;

    final Inputs inputs;
    final TaskInputs task;
    final InnerGate inner;
    final Failures failures;
    final boolean hasCopies;

    private final boolean consumes;
    private final Runnable wake;
    private final Future<?> timer;
    private final AtomicBoolean hasTicked = new AtomicBoolean();
    private final List<HostStream> hosts = new ArrayList<>();
    private final Queue<HostStream> waiting = new ArrayDeque<>();
    private final List<HostStream> streaming = new ArrayList<>(SIZE);
    private final Queue<HostStream> withNews = new ConcurrentLinkedQueue<>();
    private int streamsFinished;

    HostWindow(Inputs inputs, TaskInputs task, InnerGate inner, Failures failures, Runnable wake) {
        this.inputs = inputs;
        this.task = task;
        this.inner = inner;
        this.failures = failures;
        this.wake = wake;
        hasCopies = inputs.areCopied();
        consumes = inputs.areConsumed(task.reruns);
        // The first tick may come at once after a word.
        long millis = Math.max(1, task.backend.hostTimeout.toMillis() / (TICKS - 1));
        timer =
                task.backend.timers.scheduleWithFixedDelay(
                        this::tick, millis, millis, TimeUnit.MILLISECONDS);
    }

    private void tick() {
        hasTicked.set(true);
        wake.run();
    }

    void open(Map<ResourceID, int[]> channelsByHost, Arrivals arrivals) throws IOException {
        channelsByHost.forEach((host, channels) -> hosts.add(new HostStream(this, host, channels)));
        // Or all consumers of a result would ask the same few hosts first.
        Collections.rotate(hosts, -task.subtask);
        for (HostStream host : hosts) {
            if (!passOver(host, arrivals)) {
                host.open();
            }
        }
        fill();
    }

    /** Any thread calls this. */
    void onNews(HostStream host) {
        enqueue(host);
        wake.run();
    }

    private void enqueue(HostStream host) {
        if (host.hasNews.compareAndSet(false, true)) {
            withNews.add(host);
        }
    }

    void onReady(HostStream host) {
        waiting.add(host);
    }

    /** How many buffers a stream may hold. The last hosts get those that the others have left. */
    int share() {
        int streams = Math.max(streaming.size(), Math.min(SIZE, hosts.size() - streamsFinished));
        return Math.max(1, inner.getBufferPool().getNumBuffers() / Math.max(1, streams));
    }

    private void fill() {
        for (int index = streaming.size() - 1; index >= 0; index--) {
            Phase phase = streaming.get(index).phase;
            if (phase != Phase.STREAMING) {
                streamsFinished += phase == Phase.ENDED ? 1 : 0;
                streaming.remove(index);
            }
        }
        while (streaming.size() < SIZE && !waiting.isEmpty()) {
            HostStream host = waiting.remove();
            if (host.phase == Phase.AWAITING_TURN) {
                streaming.add(host);
                host.start(share(), consumes);
            }
        }
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException {
        boolean hasArrived = hasTicked.getAndSet(false) && countSilence(arrivals);
        fill();
        while (!hasArrived && !withNews.isEmpty()) {
            HostStream host = withNews.remove();
            host.hasNews.set(false);
            hasArrived = host.phase != Phase.ENDED && poll(host, arrivals);
            fill();
        }
        return hasArrived;
    }

    private boolean poll(HostStream host, Arrivals arrivals) throws IOException {
        Buffer buffer;
        try {
            buffer = host.poll();
        } catch (Failures.NotSpillwayException refusal) {
            // Such a host has made no copies either.
            throw refusal;
        } catch (IOException failure) {
            arrivals.onLost(host, failure);
            return true;
        }
        if (buffer != null) {
            task.metrics.getNumBytesInRemoteCounter().inc(buffer.getSize());
            task.metrics.getNumBuffersInRemoteCounter().inc();
            arrivals.onBuffer(host, buffer);
            enqueue(host);
        } else if (host.phase == Phase.ENDED) {
            arrivals.onEnd(host);
        }
        return buffer != null || host.phase == Phase.ENDED;
    }

    /** Returns whether a host was given up. */
    private boolean countSilence(Arrivals arrivals) throws IOException {
        boolean hasGivenUp = false;
        List<HostStream> quiet = new ArrayList<>();
        for (HostStream host : hosts) {
            if (host.phase == Phase.ENDED || host.hasNews.get()) {
                continue;
            }
            // A join reads one gate after the other, and must not wait at each.
            if (passOver(host, arrivals)) {
                hasGivenUp = true;
            } else {
                host.tick();
                quiet.add(host);
            }
        }
        if (quiet.stream().noneMatch(host -> host.silentTicks >= TICKS)) {
            return hasGivenUp;
        }
        // Hosts that froze together were last heard up to a tick apart, and cost one restart.
        quiet.removeIf(host -> host.silentTicks < TICKS - (hasCopies ? 0 : 1));
        quiet.forEach(host -> task.connections.noteLost(host.taskManager));
        for (HostStream host : quiet) {
            arrivals.onLost(host, failures.silent(host, hasCopies ? List.of(host) : quiet));
        }
        return true;
    }

    private boolean passOver(HostStream host, Arrivals arrivals) throws IOException {
        boolean isLost = hasCopies && task.connections.isLost(host.taskManager);
        if (isLost) {
            arrivals.onLost(
                    host,
                    new IOException(
                            "that TaskManager was recently silent for heartbeat.timeout, so Spillway does not ask it again yet"));
        }
        return isLost;
    }

    @Override
    public void close() {
        timer.cancel(false);
        hosts.forEach(HostStream::abandon);
    }
}
