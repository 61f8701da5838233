package io.spillway.flink.remote;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.annotation.Internal;

/** Threads for calls that may wait for long. No thread of Flink's makes such a call. */
@Internal
public final class RemoteThreads {
    private static final int IDLE_SECONDS = 60;

    private RemoteThreads() {}

    public static ScheduledExecutorService timers(int threads) {
        return Executors.newScheduledThreadPool(threads, RemoteThreads::newThread);
    }

    public static ExecutorService atMost(int threads) {
        var pool =
                new ThreadPoolExecutor(
                        threads,
                        threads,
                        IDLE_SECONDS,
                        TimeUnit.SECONDS,
                        new LinkedBlockingQueue<>(),
                        RemoteThreads::newThread);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    private static Thread newThread(Runnable work) {
        // A task's thread may be the one to start it, and must pass on nothing of its job's.
        Thread thread = new Thread(null, work, "spillway-remote", 0, false);
        thread.setContextClassLoader(RemoteThreads.class.getClassLoader());
        thread.setDaemon(true);
        return thread;
    }
}
