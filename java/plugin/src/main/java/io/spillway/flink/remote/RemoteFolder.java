package io.spillway.flink.remote;

import io.spillway.SpillwayException;
import io.spillway.flink.config.Options;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A folder on one of Flink's file systems. Its URI may hold a secret, which no text that comes from
 * here does.
 */
@Internal
public final class RemoteFolder implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(RemoteFolder.class);
    private static final Pattern SCHEME = Pattern.compile("^[A-Za-z][A-Za-z0-9+.-]*:");

    /** A password before the host, and a token behind the path. */
    private static final Pattern SECRETS = Pattern.compile("://[^:/@]*:(.+)@|\\?(.+)");

    private static final int ATTEMPTS = 6;
    private static final long FIRST_PAUSE_MILLIS = 200;

    /** A request, or a few that can be repeated together. */
    public interface Call<T> {
        T run(FileSystem files) throws IOException;
    }

    private final String uri;

    private RemoteFolder(String uri) {
        this.uri = uri;
    }

    public static RemoteFolder unchecked(String typed) {
        Matcher scheme = SCHEME.matcher(typed);
        return new RemoteFolder(
                scheme.replaceFirst(found -> found.group().toLowerCase(Locale.ROOT)));
    }

    /** How long the store may be silent. A file system may retry for many minutes on its own. */
    public static Duration timeoutIn(Configuration configuration) {
        return configuration.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT).multipliedBy(2);
    }

    /** Writes, reads and deletes a file there, and else stops the start with the cause. */
    public static RemoteFolder checked(String typed, Configuration configuration) {
        RemoteFolder folder = unchecked(typed);
        Duration timeout = timeoutIn(configuration);
        ExecutorService thread = RemoteThreads.atMost(1);
        String why;
        try {
            return thread.submit(folder::tryOut).get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException failure) {
            why = folder.explain(failure.getCause());
        } catch (TimeoutException silent) {
            why = "it has not answered for " + timeout.toMillis() + " ms";
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            why = "the start was interrupted";
        } finally {
            thread.shutdownNow();
        }
        throw new IllegalConfigurationException(
                "%s", "Cannot use " + folder + " for " + Options.REMOTE_DIR.key() + ": " + why);
    }

    private RemoteFolder tryOut() throws IOException {
        FileSystem files = path().getFileSystem();
        RemoteFolder file = child("spillway-probe-" + UUID.randomUUID());
        Path probe = file.path();
        try {
            try (FSDataOutputStream out = files.create(probe, FileSystem.WriteMode.OVERWRITE)) {
                out.write(1);
            }
            try (FSDataInputStream in = files.open(probe)) {
                if (in.read() != 1) {
                    throw new IOException("a file does not hold what was written");
                }
            }
        } catch (IOException | RuntimeException failure) {
            files.delete(probe, false);
            throw failure;
        }
        // A store that refuses this would keep every copy for good.
        file.deleteOrFail();
        // Other processes have other working directories.
        return new RemoteFolder(path().makeQualified(files).toString());
    }

    public RemoteFolder child(String name) {
        return new RemoteFolder(new Path(path(), name).toString());
    }

    public boolean isIn(RemoteFolder other) {
        return uri.startsWith(other.uri.endsWith("/") ? other.uri : other.uri + "/");
    }

    public Path path() {
        return new Path(uri);
    }

    /**
     * Makes a call, and repeats it with growing pauses, for six seconds in all.
     *
     * @param action what it does, as in "cannot ... the folder"
     */
    public <T> T call(String action, Runnable onRetry, Call<T> call) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return call.run(path().getFileSystem());
            } catch (SpillwayException local) {
                throw local;
            } catch (IOException | RuntimeException failure) {
                String message = "cannot " + action + " " + this + ": " + explain(failure);
                if (ExceptionUtils.findThrowable(failure, InterruptedException.class).isPresent()) {
                    // Hadoop's S3 client clears the flag.
                    Thread.currentThread().interrupt();
                }
                boolean isFinal =
                        failure instanceof Unrepeatable || Thread.currentThread().isInterrupted();
                if (attempt == ATTEMPTS || isFinal) {
                    // Without the cause, whose own texts may hold the secret.
                    throw new IOException(message);
                }
                LOG.info("Spillway {}. It tries again.", message);
            }
            onRetry.run();
            try {
                Thread.sleep(FIRST_PAUSE_MILLIS << (attempt - 1));
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException(
                        "Interrupted while trying to " + action + " " + this);
            }
        }
    }

    /** Deletes the folder with all in it, and logs a failure, since nobody waits for this. */
    public void delete() {
        try {
            deleteOrFail();
        } catch (IOException failure) {
            LOG.warn("Spillway {}. It stays until somebody deletes it.", failure.getMessage());
        }
    }

    private void deleteOrFail() throws IOException {
        call(
                "delete",
                () -> {},
                files -> {
                    if (!files.delete(path(), true) && files.exists(path())) {
                        throw new IOException("it is still there");
                    }
                    return true;
                });
    }

    private String explain(@Nullable Throwable failure) {
        List<String> texts = new ArrayList<>();
        for (Throwable cause = failure;
                cause != null && texts.size() < 4;
                cause = cause.getCause()) {
            texts.add(cause instanceof Unrepeatable ? cause.getMessage() : cause.toString());
        }
        return withoutSecrets(String.join(", because of ", texts));
    }

    private String withoutSecrets(String text) {
        String safe = text;
        for (Matcher secret = SECRETS.matcher(uri); secret.find(); ) {
            safe =
                    safe.replace(
                            Objects.requireNonNullElse(secret.group(1), secret.group(2)), "***");
        }
        return safe;
    }

    @Override
    public String toString() {
        return withoutSecrets(uri);
    }

    /** A failure that another attempt would meet again. */
    public static final class Unrepeatable extends IOException {
        private static final long serialVersionUID = 1L;

        public Unrepeatable(String message) {
            super(message);
        }
    }
}
