package io.spillway.flink.consume;

import io.spillway.flink.wire.Greeting;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.jspecify.annotations.Nullable;

/**
 * The stream from one host whose data also has copies. It has a gate of Flink's to itself, so that
 * it can be given up alone, and connects on another thread, so that a host that is gone holds up no
 * other.
 */
final class ExpendableHost implements NetworkFeeder {
    /** For how many deadlines a host that was given up is passed over. */
    private static final int DEADLINES_LOST = 5;

    private final HostStream host;
    private final Inputs inputs;
    private final TaskInputs task;
    private final Failures failures;
    private final Runnable wake;
    private final InnerGate stream;
    private final Connections connections;

    private @Nullable Future<?> connecting;
    private @Nullable Deadline deadline;
    private boolean isRequested;
    private boolean isClosed;

    ExpendableHost(
            int gateIndex,
            HostStream host,
            Inputs inputs,
            TaskInputs task,
            Failures failures,
            Runnable wake) {
        this.host = host;
        this.inputs = inputs;
        this.task = task;
        this.failures = failures;
        this.wake = wake;
        connections = new Connections(task.netty.getConnectionManager());
        stream =
                new InnerGate(
                        task.flinkGate(gateIndex, inputs, List.of(host.transport), connections),
                        wake);
    }

    @Override
    public SingleInputGate networkGate() {
        return stream.gate;
    }

    @Override
    public void request() {
        deadline = new Deadline(task.backend.hostTimeout, task.backend.timers, wake);
        if (task.knownHosts.isLost(host.taskManager)) {
            return;
        }
        var connect =
                new FutureTask<Boolean>(
                        () -> {
                            stream.request();
                            return true;
                        }) {
                    @Override
                    protected void done() {
                        wake.run();
                    }
                };
        connecting = connect;
        task.backend.remoteThreads.execute(connect);
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException, InterruptedException {
        if (isClosed) {
            return false;
        }
        BufferOrEvent item;
        try {
            item = host.state == HostStream.State.ENDED ? null : next();
        } catch (IOException failure) {
            close();
            arrivals.onLost(host, failure);
            return true;
        }
        if (item != null && item.isBuffer()) {
            arrivals.onBuffer(host, item.getBuffer());
            return true;
        }
        if (item == null && host.state != HostStream.State.ENDED) {
            return false;
        }
        close();
        arrivals.onEnd(host);
        return true;
    }

    /** A buffer, the stream's end, or null. */
    private @Nullable BufferOrEvent next() throws IOException, InterruptedException {
        if (connecting == null) {
            throw passedOver();
        }
        if (connecting.isDone()) {
            requestOnce(connecting);
            for (BufferOrEvent item = stream.poll(); item != null; item = stream.poll()) {
                host.silentTicks = 0;
                if (!(item.getEvent() instanceof Greeting)) {
                    return item;
                }
                host.onGreeting((Greeting) item.getEvent());
            }
        }
        if (deadline == null || !deadline.takeTick()) {
            return null;
        }
        // A join reads one gate after the other, and must not wait at each.
        if (task.knownHosts.isLost(host.taskManager)) {
            throw passedOver();
        }
        if (host.staysSilent()) {
            task.knownHosts.noteLost(
                    host.taskManager, task.backend.hostTimeout.multipliedBy(DEADLINES_LOST));
            throw failures.silent(host);
        }
        return null;
    }

    private static IOException passedOver() {
        return new IOException("it has not answered lately");
    }

    private void requestOnce(Future<?> connected) throws IOException, InterruptedException {
        if (!isRequested) {
            isRequested = true;
            try {
                connected.get();
            } catch (ExecutionException failure) {
                throw new IOException("cannot connect", failure.getCause());
            }
            host.connect(connections, stream.gate.getChannel(0));
            host.request(inputs, true);
        }
    }

    @Override
    public void close() throws IOException {
        isClosed = true;
        if (deadline != null) {
            deadline.close();
        }
        // Flink's gate closes only when the attempt to connect has let go of it.
        if (connecting != null) {
            connecting.cancel(true);
        }
        stream.close();
    }
}
