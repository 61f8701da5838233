package io.spillway.flink.consume;

import io.spillway.flink.remote.CopiedDescriptor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** A gate's sources, and what it has had of them. One thread at a time uses it. */
final class Reading implements AutoCloseable {
    /** They take turns, so that the network is busy while local data is read. */
    private final List<Feeder> feeders = new ArrayList<>();

    private final Decoding decoding;
    private int turn;

    /** Asks all sources for their data. It must be known where every input is. */
    Reading(StreamGate gate, ChannelEnds ends) throws IOException {
        Inputs inputs = gate.inputs;
        TaskInputs task = gate.task;
        Failures failures = new Failures(inputs, task);
        Map<ResourceID, int[]> byHost = inputs.byHost();
        CopySource copies =
                inputs.mayOverflow()
                        ? new CopySource(inputs, task, failures, gate::wake, byHost.size())
                        : null;
        decoding = new Decoding(gate.getGateIndex(), inputs, task.backend, ends, failures, copies);
        int[] local = byHost.remove(task.backend.taskManager);
        // Job recovery has found these in the remote folder alone.
        int[] onlyCopied = byHost.remove(CopiedDescriptor.NO_TASK_MANAGER);
        try {
            if (copies != null) {
                feeders.add(copies);
            }
            // First, so that the hosts are at work while the local views open.
            if (!byHost.isEmpty()) {
                var window = new HostWindow(inputs, task, gate.inner, failures, gate::wake);
                feeders.add(window);
                window.open(byHost, decoding);
            }
            if (local != null) {
                feeders.add(new LocalSource(local, inputs, task, gate::wakeLater));
            }
            if (onlyCopied != null) {
                decoding.startFromCopies(onlyCopied);
            }
        } catch (Throwable failure) {
            try (this) {
                throw failure;
            }
        }
    }

    /** Null if there is nothing now. The gate is woken when there may be. */
    @Nullable BufferOrEvent next() throws IOException, InterruptedException {
        BufferOrEvent item = decoding.next();
        while (item == null && poll()) {
            item = decoding.next();
        }
        return item;
    }

    private boolean poll() throws IOException, InterruptedException {
        for (int left = feeders.size(); left > 0; left--) {
            turn = (turn + 1) % feeders.size();
            if (feeders.get(turn).poll(decoding)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void close() throws IOException {
        decoding.close();
        try {
            IOUtils.closeAll(feeders);
        } catch (Exception failure) {
            throw new IOException(
                    "Spillway could not close all sources of a task's input.", failure);
        }
    }
}
