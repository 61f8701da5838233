package io.spillway.bench.copies;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FSDataInputStreamWrapper;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.Path;
import org.apache.flink.core.fs.local.LocalFileSystem;

/** Another file system as {@code distant:///}, with each request counted and delayed. */
public final class DistantFileSystem extends LocalFileSystem {
    static final LongAdder WRITES = new LongAdder();
    static final LongAdder LISTINGS = new LongAdder();

    /** Spillway opens an object for each range, so this counts the seeks too. */
    static final LongAdder READS = new LongAdder();

    static volatile Path target = new Path("file:///");
    static volatile int delayMillis;

    /** In a second, or 0 for no limit. */
    static volatile int linkMegabytes;

    /** Flink finds it as a service. */
    public static final class Factory implements FileSystemFactory {
        @Override
        public String getScheme() {
            return "distant";
        }

        @Override
        public FileSystem create(URI uri) {
            return new DistantFileSystem();
        }
    }

    @Override
    public URI getUri() {
        return URI.create("distant:///");
    }

    @Override
    public FSDataInputStream open(Path file) throws IOException {
        FSDataInputStream stream = after(READS).open(real(file));
        return linkMegabytes == 0 ? stream : new OverTheLink(stream);
    }

    /** A model of one network link, which all reads share. */
    private static final class OverTheLink extends FSDataInputStreamWrapper {
        private static final AtomicLong BUSY_UNTIL = new AtomicLong(System.nanoTime());

        OverTheLink(FSDataInputStream stream) {
            super(stream);
        }

        @Override
        public int read(byte[] buffer) throws IOException {
            return read(buffer, 0, buffer.length);
        }

        @Override
        public int read(byte[] buffer, int at, int length) throws IOException {
            int count = super.read(buffer, at, length);
            long nanos = 1000L * Math.max(0, count) / linkMegabytes;
            long due =
                    BUSY_UNTIL.accumulateAndGet(
                            System.nanoTime(), (busy, now) -> Math.max(busy, now) + nanos);
            while (System.nanoTime() < due) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            return count;
        }
    }

    @Override
    public FSDataOutputStream create(Path file, WriteMode mode) throws IOException {
        return after(WRITES).create(real(file), mode);
    }

    /** Of the paths, only the names are right. */
    @Override
    public FileStatus[] listStatus(Path folder) throws IOException {
        return after(LISTINGS).listStatus(real(folder));
    }

    @Override
    public boolean delete(Path file, boolean isRecursive) throws IOException {
        return target.getFileSystem().delete(real(file), isRecursive);
    }

    @Override
    public boolean exists(Path file) throws IOException {
        return target.getFileSystem().exists(real(file));
    }

    private static Path real(Path file) {
        return new Path(target, file.getPath().substring(1));
    }

    private static FileSystem after(LongAdder requests) throws IOException {
        requests.increment();
        try {
            Thread.sleep(delayMillis);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        }
        return target.getFileSystem();
    }
}
