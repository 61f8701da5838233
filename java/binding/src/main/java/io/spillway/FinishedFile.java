package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The file of a finished partition, of this version of Spillway or an earlier one. It only reads,
 * and needs no store and no threads. Thread-safe.
 */
public final class FinishedFile implements AutoCloseable {
    private final Handle handle;

    // The library refers to it weakly.
    @SuppressWarnings("unused")
    private final @Nullable Fetcher fetcher;

    /** Puts the file's name into its source's failures. */
    static final class Fetcher {
        private final String name;
        private final ByteSource source;

        Fetcher(String name, ByteSource source) {
            this.name = name;
            this.source = source;
        }

        long size() throws SpillwayException {
            try {
                return source.size();
            } catch (IOException cause) {
                throw failure("cannot open " + name, cause);
            }
        }

        /** The library calls this. */
        void fetch(long offset, byte[] buffer) throws SpillwayException {
            try {
                source.readFully(offset, buffer);
            } catch (IOException cause) {
                throw failure("cannot read " + name + " at offset " + offset, cause);
            }
        }

        private static SpillwayException failure(String what, IOException cause) {
            SpillwayException failure = new SpillwayException(what + ": " + cause);
            failure.initCause(cause);
            return failure;
        }
    }

    private FinishedFile(long handle, @Nullable Fetcher fetcher) {
        this.handle = new Handle(this, handle, Native::fileClose);
        this.fetcher = fetcher;
    }

    /**
     * Opens a file on this machine.
     *
     * @param path the file
     * @return the file, for the caller to close
     * @throws SpillwayException.Damaged if it is unfinished, damaged, or no partition at all
     * @throws SpillwayException if it cannot be read
     * @throws UnsatisfiedLinkError with the cause and the remedy, if the library cannot be loaded
     */
    public static FinishedFile open(Path path) throws SpillwayException {
        NativeLibrary.ensureLoaded();
        return new FinishedFile(Native.fileOpen(Store.bytesOf(path)), null);
    }

    /**
     * Opens a file that is kept anywhere. An {@link IOException} of the source's becomes the cause
     * of a {@link SpillwayException}, here and in views. Its other exceptions pass as they are.
     *
     * @param name what errors call the file
     * @param source its bytes
     * @return the file, for the caller to close
     * @throws SpillwayException.Damaged if it is unfinished, damaged, or no partition at all
     * @throws SpillwayException if the source fails
     * @throws UnsatisfiedLinkError with the cause and the remedy, if the library cannot be loaded
     */
    public static FinishedFile open(String name, ByteSource source) throws SpillwayException {
        NativeLibrary.ensureLoaded();
        Fetcher fetcher = new Fetcher(name, source);
        long handle = Native.fileOpenSource(name.getBytes(UTF_8), fetcher, fetcher.size());
        return new FinishedFile(handle, fetcher);
    }

    /**
     * Tells how many subpartitions the partition has.
     *
     * @return that count
     */
    public int subpartitions() {
        try {
            return Native.fileSubpartitions(handle.value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Opens a view, which takes only {@link Wait#FOR_DISK} and consumes nothing. A buffer of 64 KiB
     * fits its frames.
     *
     * @param start the first subpartition
     * @param end the subpartition after the last
     * @return the view, for the caller to close
     * @throws SpillwayException.NotFound if the release policy has freed any of those
     *     subpartitions. If it does so later, a read throws this.
     * @throws SpillwayException if the file cannot be read
     */
    public View openView(int start, int end) throws SpillwayException {
        return new View(this, Native.fileOpenView(handle.value, start, end), null);
    }

    /** Closes the file. Views stay their owners' to read and close. Closing again does nothing. */
    @Override
    public void close() {
        handle.close();
    }
}
