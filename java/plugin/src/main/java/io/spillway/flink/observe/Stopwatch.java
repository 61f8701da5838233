package io.spillway.flink.observe;

import org.apache.flink.annotation.Internal;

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
