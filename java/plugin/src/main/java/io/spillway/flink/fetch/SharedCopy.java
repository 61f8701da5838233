package io.spillway.flink.fetch;

import io.spillway.flink.remote.Parts;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** What a TaskManager knows of one copy. */
final class SharedCopy {
    /** How many of its requests have begun and not ended, and how much they have all done. */
    final AtomicInteger running = new AtomicInteger();

    final AtomicLong steps = new AtomicLong();
    final Future<Parts> listing;

    /** By their starts. None overlap. The monitor of {@link Blocks} guards these two. */
    final NavigableMap<Long, Block> blocks = new TreeMap<>();

    boolean isDropped;

    /** Its own monitor guards this. A disk that keeps taking it back would cost dearly. */
    boolean hasAskedForDisk;

    /** How often bytes that were fetched for neighbours have been dropped before they came. */
    final AtomicInteger lostBets = new AtomicInteger();

    private final ExecutorService requests;

    SharedCopy(ExecutorService requests, Callable<Parts> list) {
        this.requests = requests;
        listing = request(list);
    }

    <T> Future<T> request(Callable<T> call) {
        return requests.submit(
                () -> {
                    running.incrementAndGet();
                    try {
                        return call.call();
                    } finally {
                        steps.incrementAndGet();
                        running.decrementAndGet();
                    }
                });
    }
}
