package io.spillway.flink.remote;

import io.spillway.flink.config.Options;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.core.fs.EntropyInjector;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A folder or an object on one of Flink's file systems. Its URI may hold a secret, which only the
 * failures of single requests can show. Those are put into words by {@link #explain}.
 */
@Internal
public final class RemoteFolder implements Entry, Serializable {
    private static final long serialVersionUID = 1L;
    private static final Logger LOG = LoggerFactory.getLogger(RemoteFolder.class);
    private static final Pattern SCHEME = Pattern.compile("^[A-Za-z][A-Za-z0-9+.-]*:");

    /** A password before the host, and a token behind the path. */
    private static final Pattern SECRETS = Pattern.compile("://[^:/@]*:(.+)@|\\?(.+)");

    private static final int ATTEMPTS = 6;
    private static final long FIRST_PAUSE_MILLIS = 200;

    /** A request, or a few that can be repeated together. */
    public interface Call<T> {
        T run() throws IOException;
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

    /** Writes, reads and deletes a file there, and else throws with the cause. */
    public static RemoteFolder checked(String typed, Configuration configuration) {
        return Probes.tryOut(unchecked(typed), configuration);
    }

    /** Throws only if no file system serves it. A store that is down gets a warning. */
    public static RemoteFolder atStartUp(String typed) {
        return Probes.findFileSystem(unchecked(typed));
    }

    IllegalConfigurationException unusable(String why) {
        return new IllegalConfigurationException(
                "%s", "Cannot use " + this + " for " + Options.REMOTE_DIR.key() + ": " + why);
    }

    @Override
    public RemoteFolder child(String name) {
        return name.isEmpty() ? this : new RemoteFolder(new Path(path(), name).toString());
    }

    public boolean isIn(RemoteFolder other) {
        return uri.startsWith(other.uri.endsWith("/") ? other.uri : other.uri + "/");
    }

    public Path path() {
        return new Path(uri);
    }

    public FileSystem files() throws IOException {
        return path().getFileSystem();
    }

    /** Flink takes its entropy key out of every path that holds no checkpoint data. */
    public Path storedPath() throws IOException {
        return EntropyInjector.removeEntropyMarkerIfPresent(files(), path());
    }

    public OutputStream put() throws IOException {
        return files().create(storedPath(), FileSystem.WriteMode.OVERWRITE);
    }

    public void put(byte[] content) throws IOException {
        try (OutputStream out = put()) {
            out.write(content);
        }
    }

    public InputStream get(long offset) throws IOException {
        FSDataInputStream in;
        try {
            in = files().open(storedPath());
        } catch (FileNotFoundException failure) {
            throw mayBeThere() ? new IOException(failure) : failure;
        }
        try {
            if (offset > 0) {
                in.seek(offset);
            }
            return new ObjectStream(in);
        } catch (IOException | RuntimeException failure) {
            IOUtils.closeQuietly(in);
            throw failure;
        }
    }

    /** On a mounted folder, Flink reports any failure to open or list as it does a missing file. */
    private boolean mayBeThere() throws IOException {
        return "file".equals(files().getUri().getScheme())
                && !Files.notExists(java.nio.file.Path.of(path().getPath()));
    }

    /** The start of a small object, or nothing if there is none. */
    byte[] getUpTo(int bytes) throws IOException {
        try (InputStream in = get(0)) {
            return in.readNBytes(bytes);
        } catch (FileNotFoundException missing) {
            return new byte[0];
        }
    }

    /** The length of each entry by its name. A folder that does not exist has none. */
    public Map<String, Long> list() throws IOException {
        Map<String, Long> entries = new TreeMap<>();
        try {
            FileStatus[] found = files().listStatus(storedPath());
            if (found == null && mayBeThere()) {
                throw new IOException("it cannot be listed");
            }
            for (FileStatus entry : Objects.requireNonNullElse(found, new FileStatus[0])) {
                entries.put(entry.getPath().getName(), entry.isDir() ? FOLDER : entry.getLen());
            }
        } catch (FileNotFoundException missing) {
            entries.clear();
        }
        // Presto's client lists the marker of a folder as a file in it, of the same name.
        entries.remove(path().getName(), 0L);
        return entries;
    }

    /** Deletes it with all in it. */
    public void delete() throws IOException {
        if (!files().delete(storedPath(), true) && files().exists(storedPath())) {
            throw new IOException("it is still there");
        }
    }

    @Override
    public Map<String, Long> listOrFail() throws IOException {
        return retry("list", this::list);
    }

    @Override
    public byte[] readOrFail(int mostBytes) throws IOException {
        return retry("read", () -> getUpTo(mostBytes));
    }

    @Override
    public boolean deleteOrFail() throws IOException {
        return retry(
                "delete",
                () -> {
                    delete();
                    return true;
                });
    }

    /**
     * Makes a call, and repeats it with growing pauses, for six seconds in all.
     *
     * @param action what it does, as in "cannot ... the folder"
     */
    public <T> T retry(String action, Call<T> call) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                return call.run();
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
                LOG.debug("Spillway {}. It tries again.", message);
            }
            try {
                Thread.sleep(FIRST_PAUSE_MILLIS << (attempt - 1));
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException(
                        "Interrupted while trying to " + action + " " + this);
            }
        }
    }

    public String explain(@Nullable Throwable failure) {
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

    /** With any secret in it. */
    String uri() {
        return uri;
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
