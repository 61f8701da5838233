package io.spillway.flink.observe;

import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.function.ThrowingRunnable;

/** Adds up waits, the one under way too. A call that changes nothing costs one volatile read. */
@Internal
public final class Stopwatch {
    private volatile boolean isRunning;
    private long startNanos;
    private long totalNanos;

    public void start() {
        if (!isRunning) {
            set(true);
        }
    }

    public void stop() {
        if (isRunning) {
            set(false);
        }
    }

    public void time(ThrowingRunnable<IOException> wait) throws IOException {
        start();
        try {
            wait.run();
        } finally {
            stop();
        }
    }

    private synchronized void set(boolean runs) {
        long now = System.nanoTime();
        totalNanos += isRunning ? now - startNanos : 0;
        startNanos = now;
        isRunning = runs;
    }

    public synchronized long nanos() {
        return totalNanos + (isRunning ? System.nanoTime() - startNanos : 0);
    }
}
