package io.spillway.flink.remote;

import java.io.IOException;
import java.util.Arrays;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.core.fs.UnsupportedFileSystemSchemeException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks at a remote folder from another thread, since a file system may retry for minutes. */
final class Probes {
    private static final Logger LOG = LoggerFactory.getLogger(RemoteFolder.class);

    /** Flink knows at once whether it has a file system. Making one may wait for the store. */
    private static final int START_UP_SECONDS = 5;

    private Probes() {}

    static RemoteFolder findFileSystem(RemoteFolder typed) {
        ExecutorService thread = RemoteThreads.atMost(1);
        Future<RemoteFolder> found = thread.submit(() -> qualified(typed));
        thread.execute(() -> warnIfDown(typed));
        try {
            return found.get(START_UP_SECONDS, TimeUnit.SECONDS);
        } catch (ExecutionException failure) {
            Throwable cause = failure.getCause();
            if (cause instanceof UnsupportedFileSystemSchemeException || !isUri(typed)) {
                thread.shutdownNow();
                throw typed.unusable(typed.explain(cause));
            }
        } catch (TimeoutException slow) {
            LOG.info("Spillway starts without waiting for the file system of {}.", typed);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        } finally {
            thread.shutdown();
        }
        return RemoteFolder.unchecked(typed.path().toString());
    }

    private static boolean isUri(RemoteFolder typed) {
        try {
            return !typed.path().toString().isEmpty();
        } catch (IllegalArgumentException malformed) {
            return false;
        }
    }

    /** Other processes have other working directories. */
    private static RemoteFolder qualified(RemoteFolder typed) throws IOException {
        return RemoteFolder.unchecked(typed.path().makeQualified(typed.files()).toString());
    }

    /** It writes nothing, since the process may end before it could delete that. */
    private static void warnIfDown(RemoteFolder folder) {
        try {
            folder.files().exists(folder.storedPath());
        } catch (IOException | RuntimeException failure) {
            LOG.warn(
                    "Spillway cannot reach {} yet: {}. Jobs run on their local files, and copies begin once they can.",
                    folder,
                    folder.explain(failure));
        }
    }

    static RemoteFolder tryOut(RemoteFolder typed, Configuration configuration) {
        long millis = 2 * configuration.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT).toMillis();
        ExecutorService thread = RemoteThreads.atMost(1);
        try {
            return thread.submit(() -> writeReadAndDelete(typed))
                    .get(millis, TimeUnit.MILLISECONDS);
        } catch (ExecutionException failure) {
            throw typed.unusable(typed.explain(failure.getCause()));
        } catch (TimeoutException silent) {
            throw typed.unusable("it has not answered for " + millis + " ms");
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw typed.unusable("the check was interrupted");
        } finally {
            thread.shutdownNow();
        }
    }

    private static RemoteFolder writeReadAndDelete(RemoteFolder typed) throws IOException {
        RemoteFolder probe = typed.child("spillway-probe-" + UUID.randomUUID());
        byte[] written = {1};
        try {
            probe.put(written);
            if (!Arrays.equals(probe.getUpTo(2), written)) {
                throw new IOException("a file does not hold what was written");
            }
        } catch (IOException | RuntimeException failure) {
            probe.files().delete(probe.storedPath(), false);
            throw failure;
        }
        // A store that refuses this would keep every copy for good.
        probe.deleteOrFail();
        return qualified(typed);
    }
}
