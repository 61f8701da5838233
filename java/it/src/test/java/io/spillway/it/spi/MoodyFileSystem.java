package io.spillway.it.spi;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

/** The local file system as {@code moody:///}, with a hook before each file is made or opened. */
public final class MoodyFileSystem extends LocalFileSystem {
    interface Mood {
        void before(Path file) throws IOException, InterruptedException;
    }

    static final Mood FINE = file -> {};
    static volatile Mood mood = FINE;

    /** So many deletes answer false, as Flink's file systems do when they are refused. */
    static final AtomicInteger DELETES_TO_REFUSE = new AtomicInteger();

    /** Flink finds it as a service. */
    public static final class Factory implements FileSystemFactory {
        @Override
        public String getScheme() {
            return "moody";
        }

        @Override
        public FileSystem create(URI uri) {
            return new MoodyFileSystem();
        }
    }

    @Override
    public URI getUri() {
        return URI.create("moody:///");
    }

    @Override
    public FSDataInputStream open(Path file) throws IOException {
        consult(file);
        return super.open(file);
    }

    @Override
    public FSDataOutputStream create(Path file, WriteMode mode) throws IOException {
        consult(file);
        return super.create(file, mode);
    }

    @Override
    public boolean delete(Path file, boolean isRecursive) throws IOException {
        return DELETES_TO_REFUSE.getAndUpdate(left -> Math.max(0, left - 1)) == 0
                && super.delete(file, isRecursive);
    }

    private static void consult(Path file) throws IOException {
        try {
            mood.before(file);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
    }
}
