package io.spillway.flink.consume;

import static java.util.stream.Collectors.toList;

import io.spillway.flink.wire.Greeting;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.PartitionNotFoundException;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.jspecify.annotations.Nullable;

/**
 * The inputs on other TaskManagers: one of Flink's channels for each host, which carries its
 * stream. Hosts that turn out to run Flink's own shuffle get a channel for each input instead.
 */
final class RemoteSources implements NetworkFeeder {
    private final int gateIndex;
    private final Inputs inputs;
    private final TaskInputs task;
    private final Failures failures;
    private final Runnable wake;

    private final List<HostStream> hosts;
    private final Connections connections;
    private final InnerGate streams;
    private @Nullable Deadline deadline;

    private int probing;
    private final List<Integer> plainChannels = new ArrayList<>();
    private @Nullable InnerGate plain;

    RemoteSources(
            int gateIndex,
            List<HostStream> hosts,
            Inputs inputs,
            TaskInputs task,
            Failures failures,
            Runnable wake) {
        this.gateIndex = gateIndex;
        this.inputs = inputs;
        this.task = task;
        this.failures = failures;
        this.wake = wake;
        this.hosts = hosts;
        connections = new Connections(task.netty.getConnectionManager());
        List<TaskInputs.Channel> channels =
                hosts.stream().map(host -> host.transport).collect(toList());
        streams = new InnerGate(task.flinkGate(gateIndex, inputs, channels, connections), wake);
    }

    @Override
    public SingleInputGate networkGate() {
        return streams.gate;
    }

    @Override
    public void request() throws IOException, InterruptedException {
        streams.request();
        for (int index = 0; index < hosts.size(); index++) {
            HostStream host = hosts.get(index);
            host.connect(connections, streams.gate.getChannel(index));
            if (host.state == HostStream.State.PROBING) {
                probing++;
            } else {
                host.request(inputs, inputs.areConsumed(task.reruns));
            }
        }
        deadline = new Deadline(task.backend.hostTimeout, task.backend.timers, wake);
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException, InterruptedException {
        for (BufferOrEvent item = pollStreams(); item != null; item = pollStreams()) {
            if (take(hosts.get(item.getChannelInfo().getInputChannelIdx()), item, arrivals)) {
                return true;
            }
        }
        // Only now is it known that no host's word is waiting to be read, or waiting for credit.
        if (deadline != null && deadline.takeTick()) {
            countSilence();
        }
        BufferOrEvent item = plain == null ? null : plain.poll();
        if (item != null) {
            arrivals.onPlain(plainChannels.get(item.getChannelInfo().getInputChannelIdx()), item);
        }
        return item != null;
    }

    private @Nullable BufferOrEvent pollStreams() throws IOException, InterruptedException {
        try {
            return streams.poll();
        } catch (IOException failure) {
            // One of them may have come back without Spillway.
            hosts.forEach(host -> task.knownHosts.forget(host.taskManager));
            throw failure instanceof PartitionException
                    ? explain((PartitionException) failure)
                    : failure;
        }
    }

    private IOException explain(PartitionException failure) {
        for (HostStream host : hosts) {
            if (host.transport.partition.getResultPartitionID().equals(failure.getPartitionId())) {
                return failure instanceof PartitionNotFoundException
                        ? failures.notFound(host, List.of(host.channels()[0]), "", failure)
                        : failures.unreachable(host, failure);
            }
        }
        return failure;
    }

    /** Returns whether the item went to {@code arrivals}. */
    private boolean take(HostStream host, BufferOrEvent item, Arrivals arrivals)
            throws IOException {
        host.silentTicks = 0;
        boolean isGreeting = item.getEvent() instanceof Greeting;
        if (host.state == HostStream.State.PROBING) {
            endProbe(host, item);
        }
        if (host.state == HostStream.State.PLAIN) {
            arrivals.onPlain(host.channels()[0], item);
            return true;
        }
        if (item.isBuffer()) {
            arrivals.onBuffer(host, item.getBuffer());
        } else if (isGreeting) {
            host.onGreeting((Greeting) item.getEvent());
        } else {
            host.state = HostStream.State.ENDED;
            arrivals.onEnd(host);
        }
        return item.isBuffer();
    }

    private void endProbe(HostStream host, BufferOrEvent first) throws IOException {
        if (first.getEvent() instanceof Greeting) {
            if (((Greeting) first.getEvent()).isFrom(host.taskManager)) {
                task.knownHosts.add(host.taskManager);
            }
            host.request(inputs, inputs.areConsumed(task.reruns));
        } else {
            host.state = HostStream.State.PLAIN;
            Arrays.stream(host.channels()).skip(1).forEach(plainChannels::add);
        }
        probing--;
    }

    @Nullable SlowWork slowWork() {
        // One gate for all of them stays within the buffers that Flink allows a gate.
        return probing == 0 && plain == null && !plainChannels.isEmpty()
                ? this::openPlainChannels
                : null;
    }

    private void openPlainChannels() throws IOException, InterruptedException {
        List<TaskInputs.Channel> channels = new ArrayList<>();
        for (int channel : plainChannels) {
            channels.add(
                    new TaskInputs.Channel(inputs.plainDescriptor(channel), inputs.range(channel)));
        }
        InnerGate opened =
                new InnerGate(task.flinkGate(gateIndex, inputs, channels, connections), wake);
        plain = opened;
        opened.gate.setup();
        opened.request();
    }

    private void countSilence() throws IOException {
        for (HostStream host : hosts) {
            boolean isAwaited =
                    host.state == HostStream.State.STREAMING
                            || host.state == HostStream.State.PROBING;
            if (isAwaited && host.staysSilent()) {
                throw failures.silent(host);
            }
        }
    }

    @Override
    public void close() throws IOException {
        if (deadline != null) {
            deadline.close();
        }
        try (streams) {
            if (plain != null) {
                plain.close();
            }
        }
    }
}
