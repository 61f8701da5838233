package io.spillway.flink.consume;

import io.spillway.flink.backend.Backend;
import java.io.IOException;
import java.nio.channels.AsynchronousChannelGroup;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.CompletionHandler;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.PartitionRequestClient;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/**
 * A TaskManager's connections to other hosts. A gate never waits for one, because a union of gates
 * polls under a lock that Netty's threads need.
 *
 * <p>Flink's own connect holds its thread for minutes if the host is unreachable. So only half of
 * the threads may try a host blindly. Any further host must first accept a plain socket, for which
 * no thread waits.
 */
final class Connections implements AutoCloseable {
    private static final int THREADS = 4;

    /** Nobody tells a TaskManager that another has gone. Forgetting one costs a round trip. */
    private static final int MAX_HOSTS = 10_000;

    /** For how many timeouts a silent host is passed over by the gates that have copies. */
    private static final int TIMEOUTS_LOST = 5;

    private final NettyShuffleEnvironment netty;
    private final Backend backend;
    private final ThreadPoolExecutor threads;
    private final AsynchronousChannelGroup sockets;
    private final Semaphore blindAttempts = new Semaphore(THREADS / 2);
    private final Map<ConnectionID, Connection> shared = new ConcurrentHashMap<>();
    private final Map<ResourceID, Long> lostUntil = new ConcurrentHashMap<>();

    static final class Connection {
        final CompletableFuture<PartitionRequestClient> client = new CompletableFuture<>();

        /** A host that has not greeted may close the connection on a message of Spillway's. */
        volatile boolean hasGreeted;

        volatile boolean isBroken;
    }

    Connections(NettyShuffleEnvironment netty, Backend backend) throws IOException {
        this.netty = netty;
        this.backend = backend;
        threads = threads(THREADS, "spillway-connect");
        sockets = AsynchronousChannelGroup.withThreadPool(threads);
    }

    /** They end when idle, since each keeps the class loader of the task that started it. */
    static ThreadPoolExecutor threads(int count, String name) {
        var pool =
                new ThreadPoolExecutor(
                        count,
                        count,
                        10,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        new ExecutorThreadFactory(name));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    /** A connection for one channel, which must be closed through its client. */
    Connection to(ConnectionID host) {
        // Flink then closes a connection with its last channel, so it must count each.
        if (!netty.getConfiguration().isConnectionReuseEnabled()) {
            return connect(host);
        }
        if (shared.size() >= MAX_HOSTS) {
            shared.clear();
        }
        return shared.compute(
                host,
                (same, known) ->
                        known == null || known.isBroken || known.client.isCompletedExceptionally()
                                ? connect(host)
                                : known);
    }

    private Connection connect(ConnectionID host) {
        Connection connection = new Connection();
        CompletableFuture<PartitionRequestClient> client = connection.client;
        // By then every gate that waited from the start has given the host up.
        Future<?> expiry =
                backend.timers.schedule(
                        () ->
                                client.completeExceptionally(
                                        new IOException(
                                                "The TaskManager has not accepted a connection within twice heartbeat.timeout.")),
                        2 * backend.hostTimeout.toMillis(),
                        TimeUnit.MILLISECONDS);
        var unused = client.whenComplete((made, failure) -> expiry.cancel(false));
        if (blindAttempts.tryAcquire()) {
            threads.execute(
                    () -> {
                        askFlink(host, client);
                        blindAttempts.release();
                    });
        } else {
            awaitSocket(host, client, netty.getConfiguration().nettyConfig().getNetworkRetries());
        }
        return connection;
    }

    private void awaitSocket(
            ConnectionID host, CompletableFuture<PartitionRequestClient> client, int retries) {
        var handler =
                new CompletionHandler<Void, AsynchronousSocketChannel>() {
                    @Override
                    public void completed(Void none, AsynchronousSocketChannel socket) {
                        IOUtils.closeQuietly(socket);
                        askFlink(host, client);
                    }

                    @Override
                    public void failed(Throwable failure, AsynchronousSocketChannel socket) {
                        if (retries > 0 && !client.isDone()) {
                            awaitSocket(host, client, retries - 1);
                        } else {
                            client.completeExceptionally(failure);
                        }
                    }
                };
        try {
            AsynchronousSocketChannel socket = AsynchronousSocketChannel.open(sockets);
            var unused = client.whenComplete((made, failure) -> IOUtils.closeQuietly(socket));
            socket.connect(host.getAddress(), socket, handler);
        } catch (IOException | RuntimeException failure) {
            client.completeExceptionally(failure);
        }
    }

    private void askFlink(ConnectionID host, CompletableFuture<PartitionRequestClient> client) {
        try {
            if (!client.isDone()) {
                client.complete(netty.getConnectionManager().createPartitionRequestClient(host));
            }
        } catch (Throwable failure) {
            client.completeExceptionally(failure);
        }
    }

    /** Spares the other gates the wait for the same host. */
    void noteLost(ResourceID host) {
        long now = System.nanoTime();
        lostUntil.values().removeIf(until -> until - now < 0);
        lostUntil.put(host, now + TIMEOUTS_LOST * backend.hostTimeout.toNanos());
    }

    boolean isLost(ResourceID host) {
        Long until = lostUntil.get(host);
        return until != null && until - System.nanoTime() > 0;
    }

    @Override
    public void close() {
        // This closes the sockets, and ends the group's thread.
        IOUtils.closeQuietly(sockets::shutdownNow);
        threads.shutdownNow();
    }
}
