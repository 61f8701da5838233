package io.spillway;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * A store's queue of requests to the remote folder, and the fixed set of threads that makes them.
 * It is public for the Flink plugin alone, and may change in any release.
 */
public final class RemoteCopies implements AutoCloseable {
    /** Flink's native S3 client has 50 connections, and checkpoints need some of them. */
    public static final int REQUEST_THREADS = 40;

    /** What is counted. */
    public enum Figure {
        /** Of objects that were stored. */
        BYTES_WRITTEN,
        /** Of copies. */
        BYTES_READ,
        /** Requests that have failed, and are repeated. */
        RETRIES,
        /** Partitions that did not fit the disk. */
        OVERFLOWED_PARTITIONS,
        /** The size of the partitions whose tasks have stopped waiting for their copies. */
        UNCOPIED_BYTES,
        /** Calls of {@link ObjectStore#put}. */
        PUTS,
        /** Calls of {@link ObjectStore#get}. */
        GETS,
        /** Calls of {@link ObjectStore#list}. */
        LISTS,
        /** Calls of {@link ObjectStore#delete}. */
        DELETES
    }

    final Store store;
    final Handle handle;
    private final List<Thread> threads = new ArrayList<>();
    private volatile long[] figuresWhenClosed = new long[Figure.values().length];

    /**
     * Starts the threads.
     *
     * @param store whose read memory and disks keep what is fetched
     * @param objects where requests go
     * @param maxPuts how many objects are written at once
     * @param hostTimeout how long a host may be silent; the limits for the store follow from it
     */
    public RemoteCopies(Store store, ObjectStore objects, int maxPuts, Duration hostTimeout) {
        long opened =
                Native.remoteOpen(store.handle(), REQUEST_THREADS, maxPuts, hostTimeout.toMillis());
        this.store = store;
        handle = new Handle(this, opened, Native::remoteClose);
        threads.add(Store.newDaemon("spillway-remote-timer", () -> Native.remoteKeepTime(opened)));
        for (int index = 0; index < REQUEST_THREADS; index++) {
            Requests requests = new Requests(objects);
            threads.add(
                    Store.newDaemon(
                            "spillway-remote-" + index,
                            () -> Native.remoteServe(opened, requests, requests.chunk)));
        }
        try {
            threads.forEach(Thread::start);
        } catch (RuntimeException | Error failure) {
            handle.close();
            throw failure;
        }
    }

    /**
     * Reads a counter.
     *
     * @param figure which
     * @return its present value
     */
    @SuppressWarnings("EnumOrdinal") // The library lists them in this order.
    public long get(Figure figure) {
        return figures()[figure.ordinal()];
    }

    private long[] figures() {
        try {
            return Native.remoteFigures(handle.value);
        } catch (IllegalStateException closed) {
            return figuresWhenClosed;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Waits up to five seconds for the last deletes, and then fails all that is left. */
    @Override
    public void close() {
        figuresWhenClosed = figures();
        handle.close();
        threads.forEach(Thread::interrupt);
    }
}
