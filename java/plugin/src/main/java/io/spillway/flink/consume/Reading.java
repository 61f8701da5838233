package io.spillway.flink.consume;

import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.wire.Protocol;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** A gate's sources, and what it has had of them. One thread at a time uses it. */
final class Reading implements AutoCloseable {
    private final int gateIndex;
    private final Inputs inputs;
    private final TaskInputs task;
    private final ChannelEnds ends;
    private final Failures failures;
    private final Runnable wake;
    private final Runnable wakeLater;

    private final List<NetworkFeeder> network = new ArrayList<>();
    private @Nullable RemoteSources shared;
    private int @Nullable [] localChannels;

    /** Inputs that job recovery has found in the remote folder alone. */
    private int @Nullable [] homelessChannels;

    private int hostCount;
    private boolean isPlanned;
    private boolean isSetUp;
    private boolean isRequested;

    /** They take turns, so that the network is busy while local data is read. */
    private final List<Feeder> feeders = new ArrayList<>();

    private int turn;
    private @Nullable Decoding decoding;

    Reading(
            int gateIndex,
            Inputs inputs,
            TaskInputs task,
            ChannelEnds ends,
            Runnable wake,
            Runnable wakeLater) {
        this.gateIndex = gateIndex;
        this.inputs = inputs;
        this.task = task;
        this.ends = ends;
        this.failures = new Failures(inputs, task);
        this.wake = wake;
        this.wakeLater = wakeLater;
        plan();
    }

    /** Returns whether it is known where all inputs are. Until then, none is read. */
    private boolean plan() {
        if (isPlanned || !inputs.areKnown()) {
            return isPlanned;
        }
        isPlanned = true;
        Map<ResourceID, int[]> byHost = inputs.byHost();
        hostCount = byHost.size();
        localChannels = byHost.remove(task.backend.taskManager);
        homelessChannels = byHost.remove(CopiedDescriptor.NO_TASK_MANAGER);
        boolean areCopied = inputs.areCopied();
        List<HostStream> hosts = new ArrayList<>();
        byHost.forEach(
                (host, channels) -> {
                    // Only Spillway makes copies, so such a host needs no probe.
                    ResultPartitionID service =
                            areCopied ? Protocol.serviceOf(host) : task.knownHosts.serviceOf(host);
                    hosts.add(new HostStream(host, channels, inputs, service));
                });
        if (areCopied) {
            hosts.forEach(
                    host ->
                            network.add(
                                    new ExpendableHost(
                                            gateIndex, host, inputs, task, failures, wake)));
        } else if (!hosts.isEmpty()) {
            shared = new RemoteSources(gateIndex, hosts, inputs, task, failures, wake);
            network.add(shared);
        }
        feeders.addAll(network);
        return true;
    }

    Optional<SingleInputGate> networkGate() {
        return network.stream().findFirst().map(NetworkFeeder::networkGate);
    }

    void setUp() throws IOException {
        if (!isSetUp && plan()) {
            isSetUp = true;
            for (NetworkFeeder feeder : network) {
                feeder.networkGate().setup();
            }
        }
    }

    void request() throws IOException, InterruptedException {
        isRequested = true;
        if (decoding != null || !plan()) {
            return;
        }
        setUp();
        CopySource copies =
                inputs.mayOverflow()
                        ? new CopySource(inputs, task, failures, wake, hostCount)
                        : null;
        if (copies != null) {
            feeders.add(copies);
        }
        decoding = new Decoding(gateIndex, inputs, task.backend, ends, failures, copies);
        // First, so that the hosts are at work while the local views open.
        for (NetworkFeeder feeder : network) {
            feeder.request();
        }
        if (localChannels != null) {
            feeders.add(new LocalSource(localChannels, inputs, task, wakeLater));
        }
        if (homelessChannels != null) {
            decoding.startFromCopies(homelessChannels);
        }
    }

    /** What must be done before {@link #next} can give more. */
    @Nullable SlowWork slowWork() {
        if (decoding == null) {
            return isRequested && inputs.areKnown() ? this::request : null;
        }
        return shared == null ? null : shared.slowWork();
    }

    /** Null if there is nothing now. The gate is woken when there may be. */
    @Nullable BufferOrEvent next() throws IOException, InterruptedException {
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

    private boolean poll(Arrivals arrivals) throws IOException, InterruptedException {
        for (int left = feeders.size(); left > 0; left--) {
            turn = (turn + 1) % feeders.size();
            if (feeders.get(turn).poll(arrivals)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void close() throws IOException {
        // First, so that a network buffer goes back before its channel is released.
        if (decoding != null) {
            decoding.close();
        }
        try {
            IOUtils.closeAll(feeders);
        } catch (Exception failure) {
            throw new IOException("A gate did not close cleanly.", failure);
        }
    }
}
