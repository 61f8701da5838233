package io.spillway.testkit.jobs;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;

/** Waits for something that another thread or process brings about. */
public final class Await {
    /** Only a hang should reach this, however busy the machine is. */
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private static final long POLL_MILLIS = 20;

    private Await() {}

    public static void until(String what, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new TimeoutException("Gave up waiting until " + what);
            }
            Thread.sleep(POLL_MILLIS);
        }
    }
}
