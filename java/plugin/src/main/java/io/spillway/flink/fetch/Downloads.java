package io.spillway.flink.fetch;

import io.spillway.Stash;
import io.spillway.Store;
import io.spillway.flink.observe.SpillwayMetrics;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Parts;
import io.spillway.flink.remote.RemoteThreads;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;

/** What the gates of one TaskManager share to read copies: threads, listings and blocks. */
@Internal
public final class Downloads implements AutoCloseable {
    /** Under the 96 connections of Hadoop's S3 client, which uploads need too. */
    static final int MAX_REQUESTS = 64;

    /** How long what is known of a result waits for its next consumer. */
    private static final int LINGER_SECONDS = 2;

    /** These never wait for each other, and no gate interrupts them. */
    private final ExecutorService requests = RemoteThreads.atMost(MAX_REQUESTS);

    /** These read directories, and so wait for requests. */
    final ExecutorService openers = RemoteThreads.atMost(MAX_REQUESTS);

    final Blocks blocks;
    final long memoryBytes;

    /** The part of the memory that is planned for frames. The rest keeps directories. */
    final long dataBytes;

    /** The gates that share the memory now. */
    final AtomicInteger readers = new AtomicInteger();

    private final SpillwayMetrics metrics;
    private final LongAdder listings = new LongAdder();

    /** The monitor guards this, and the counts in it. */
    private final Map<IntermediateDataSetID, Result> results = new HashMap<>();

    /** The copies of one result. They are forgotten soon after its last gate has closed. */
    final class Result {
        private final IntermediateDataSetID id;
        private final Map<ResultPartitionID, SharedCopy> copies = new ConcurrentHashMap<>();
        private int gates;
        private long departures;

        private Result(IntermediateDataSetID id) {
            this.id = id;
        }

        SharedCopy copyOf(CopiedDescriptor where) {
            return copies.compute(
                    where.getResultPartitionID(),
                    (same, known) ->
                            known == null || hasFailed(known.listing)
                                    ? new SharedCopy(requests, () -> list(where))
                                    : known);
        }

        /** Changes while the store answers for a copy, or for others that are before it in line. */
        long progressOf(CopiedDescriptor where) {
            SharedCopy copy = copies.get(where.getResultPartitionID());
            return copy != null && copy.running.get() > 0
                    ? copy.steps.get()
                    : listings.sum() + metrics.remoteBytesRead.sum();
        }

        void leave() {
            long departure;
            synchronized (Downloads.this) {
                gates--;
                departure = ++departures;
            }
            CompletableFuture.delayedExecutor(LINGER_SECONDS, TimeUnit.SECONDS, Runnable::run)
                    .execute(() -> dropIfUnusedSince(departure));
        }

        private void dropIfUnusedSince(long departure) {
            synchronized (Downloads.this) {
                if (gates > 0 || departures != departure) {
                    return;
                }
                results.remove(id);
            }
            copies.values().forEach(blocks::dropAll);
        }
    }

    public Downloads(Store store, SpillwayMetrics metrics) {
        this.metrics = metrics;
        blocks = new Blocks(store, metrics.remoteBytesRead);
        memoryBytes = Stash.memoryBytes(store);
        dataBytes = memoryBytes / 8 * 7;
    }

    synchronized Result join(IntermediateDataSetID id) {
        Result result = results.computeIfAbsent(id, Result::new);
        result.gates++;
        return result;
    }

    private Parts list(CopiedDescriptor where) throws IOException {
        Parts parts = new Parts(where.folder(), metrics.remoteRetries::increment);
        listings.increment();
        return parts;
    }

    /** Whoever comes after a failure asks again, since the store may be back. */
    static boolean hasFailed(Future<?> work) {
        try {
            if (work.isDone()) {
                await(work);
            }
            return false;
        } catch (IOException | CancellationException failure) {
            return true;
        }
    }

    static <T> T await(Future<T> work) throws IOException {
        try {
            return work.get();
        } catch (ExecutionException failed) {
            Throwable cause = failed.getCause();
            throw cause instanceof IOException ? (IOException) cause : new IOException(cause);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("Interrupted while reading a copy.");
        }
    }

    @Override
    public void close() {
        openers.shutdownNow();
        requests.shutdownNow();
    }
}
