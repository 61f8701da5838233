package io.spillway.flink.remote;

import io.spillway.ByteSource;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.IntConsumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The bytes of a copy, which is its partition's file cut into numbered parts. Some file systems
 * gather an object on the local disk, and send it in one request. It is not thread-safe.
 */
@Internal
public final class Parts implements ByteSource, AutoCloseable {
    /** The size of each part but the last. */
    public static final int BYTES = 16 << 20;

    private static final Logger LOG = LoggerFactory.getLogger(Parts.class);
    private static final String PREFIX = "part-";

    private final RemoteFolder copy;
    private final Runnable onRetry;
    private final IntConsumer onBytes;

    /** Stays open between reads, since each opening is a request. */
    private @Nullable FSDataInputStream stream;

    private long streamPart = -1;

    public Parts(RemoteFolder copy, Runnable onRetry, IntConsumer onBytes) {
        this.copy = copy;
        this.onRetry = onRetry;
        this.onBytes = onBytes;
    }

    public static Path pathOf(RemoteFolder copy, long part) {
        return new Path(copy.path(), PREFIX + part);
    }

    /** If a part is missing or cut short, the file's footer is not found where this says. */
    @Override
    public long size() throws IOException {
        return copy.call(
                "list",
                onRetry,
                files -> {
                    FileStatus[] found;
                    try {
                        found = files.listStatus(copy.path());
                    } catch (FileNotFoundException missing) {
                        found = null;
                    }
                    if (found == null || found.length == 0) {
                        throw new RemoteFolder.Unrepeatable("there is no copy");
                    }
                    return Arrays.stream(found)
                            .filter(file -> file.getPath().getName().startsWith(PREFIX))
                            .mapToLong(FileStatus::getLen)
                            .sum();
                });
    }

    @Override
    public void readFully(long offset, byte[] buffer) throws IOException {
        for (int filled = 0; filled < buffer.length; ) {
            int at = filled;
            int count =
                    copy.call("read", onRetry, files -> readSome(files, offset + at, buffer, at));
            onBytes.accept(count);
            filled += count;
        }
    }

    private int readSome(FileSystem files, long offset, byte[] buffer, int at) throws IOException {
        try {
            if (stream == null || streamPart != offset / BYTES) {
                close();
                streamPart = offset / BYTES;
                stream = files.open(pathOf(copy, streamPart));
            }
            if (stream.getPos() != offset % BYTES) {
                stream.seek(offset % BYTES);
            }
            int count =
                    stream.read(
                            buffer, at, (int) Math.min(buffer.length - at, BYTES - offset % BYTES));
            if (count < 0) {
                throw new EOFException(PREFIX + streamPart + " is cut short");
            }
            return count;
        } catch (FileNotFoundException missing) {
            close();
            throw new RemoteFolder.Unrepeatable(PREFIX + streamPart + " is missing");
        } catch (IOException | RuntimeException failure) {
            close();
            throw failure;
        }
    }

    @Override
    public void close() {
        try {
            if (stream != null) {
                stream.close();
            }
        } catch (IOException | RuntimeException failure) {
            LOG.debug("Cannot close a stream from {}: {}", copy, failure.getClass());
        }
        stream = null;
    }
}
