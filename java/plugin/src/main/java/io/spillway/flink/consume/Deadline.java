package io.spillway.flink.consume;

import java.time.Duration;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.util.concurrent.ScheduledExecutor;

/**
 * Measures a host's silence in ticks. A pause of this process, however long, is then one tick, and
 * is not held against the host.
 */
final class Deadline implements AutoCloseable {
    /** After as many ticks in a row without a word, a host has been silent for the whole time. */
    static final int TICKS = 6;

    private final AtomicBoolean hasTicked = new AtomicBoolean();
    private final ScheduledFuture<?> timer;

    Deadline(Duration timeout, ScheduledExecutor executor, Runnable wake) {
        // The first tick may come at once after a word.
        long millis = Math.max(1, timeout.toMillis() / (TICKS - 1));
        Runnable tick =
                () -> {
                    hasTicked.set(true);
                    wake.run();
                };
        timer = executor.scheduleWithFixedDelay(tick, millis, millis, TimeUnit.MILLISECONDS);
    }

    boolean takeTick() {
        return hasTicked.getAndSet(false);
    }

    @Override
    public void close() {
        timer.cancel(false);
    }
}
