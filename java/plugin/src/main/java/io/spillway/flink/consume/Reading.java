package io.spillway.flink.consume;

import java.io.IOException;
import java.util.Map;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.jspecify.annotations.Nullable;

/** A gate's sources, and what it has had of them. One thread at a time uses it. */
final class Reading implements AutoCloseable {
    private final int gateIndex;
    private final Inputs inputs;
    private final TaskInputs task;
    private final ChannelEnds ends;
    private final Failures failures;
    private final Runnable wake;

    private int @Nullable [] localChannels;
    private @Nullable RemoteSources remote;
    private boolean isPlanned;
    private boolean isSetUp;
    private boolean isRequested;

    private @Nullable LocalSource local;
    private @Nullable Decoding decoding;
    private boolean isLocalsTurn;

    Reading(int gateIndex, Inputs inputs, TaskInputs task, ChannelEnds ends, Runnable wake) {
        this.gateIndex = gateIndex;
        this.inputs = inputs;
        this.task = task;
        this.ends = ends;
        this.failures = new Failures(inputs, task);
        this.wake = wake;
        plan();
    }

    /** Returns whether it is known where all inputs are. Until then, none is read. */
    private boolean plan() {
        if (!isPlanned && inputs.areKnown()) {
            isPlanned = true;
            Map<ResourceID, int[]> hosts = inputs.byHost();
            localChannels = hosts.remove(task.backend.taskManager);
            if (!hosts.isEmpty()) {
                remote = new RemoteSources(gateIndex, hosts, inputs, task, failures, wake);
            }
        }
        return isPlanned;
    }

    @Nullable SingleInputGate networkGate() {
        return remote == null ? null : remote.networkGate();
    }

    void setUp() throws IOException {
        if (!isSetUp && plan()) {
            isSetUp = true;
            if (remote != null) {
                remote.networkGate().setup();
            }
        }
    }

    void request() throws IOException, InterruptedException {
        isRequested = true;
        if (decoding != null || !plan()) {
            return;
        }
        setUp();
        decoding = new Decoding(gateIndex, inputs, task.backend, ends, failures);
        // First, so that the hosts are at work while the local views open.
        if (remote != null) {
            remote.request();
        }
        if (localChannels != null) {
            local = new LocalSource(localChannels, inputs, task, wake);
        }
    }

    /** Null if there is nothing now. The gate is woken when there may be. */
    @Nullable BufferOrEvent next() throws IOException, InterruptedException {
        if (decoding == null && isRequested) {
            request();
        }
        Decoding current = decoding;
        if (current == null) {
            return null;
        }
        BufferOrEvent item = current.next();
        while (item == null && poll(current)) {
            item = current.next();
        }
        return item;
    }

    /** The sides take turns, so that the network is busy while local data is read. */
    private boolean poll(Arrivals arrivals) throws IOException, InterruptedException {
        for (int side = 0; side < 2; side++) {
            isLocalsTurn = !isLocalsTurn;
            if (isLocalsTurn
                    ? local != null && local.poll(arrivals)
                    : remote != null && remote.poll(arrivals)) {
                return true;
            }
        }
        return false;
    }

    @Override
    @SuppressWarnings("try")
    public void close() throws IOException {
        // In this order, a network buffer goes back before its channel is released.
        try (RemoteSources last = remote;
                LocalSource second = local;
                Decoding first = decoding) {
            // Closing them is all.
        }
    }
}
