package io.spillway.bench.exchange;

import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The threads and the memory of closed nodes, which Netty keeps for two more seconds. If they went
 * during the next run, its figures would shrink by as much: its memory, and its count of
 * allocations.
 */
final class Leftovers {
    /** A thread that outlasts this stays for good, and is not waited for again. */
    private static final int PATIENCE_SECONDS = 3;

    private Set<Thread> earlier = Thread.getAllStackTraces().keySet();

    /** Waits for the threads that started since the last call, and collects what they held. */
    void awaitGone() throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (!earlier.contains(thread) && !onlyIdles(thread)) {
                TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
            }
        }
        earlier = Thread.getAllStackTraces().keySet();
        // Netty's arenas give their memory back in a finalizer.
        System.gc();
        System.runFinalization();
    }

    /** The JVM's and Netty's shared helpers linger on their own timers, and hold nothing. */
    private static boolean onlyIdles(Thread thread) {
        return thread.getName().startsWith("process reaper")
                || thread.getName().startsWith("globalEventExecutor");
    }
}
