package io.spillway;

import java.io.ByteArrayOutputStream;
import java.lang.ref.Reference;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Holds partitions, and owns the daemon threads that read ahead and delete files. Thread-safe.
 *
 * @see Partition
 */
public final class Store implements AutoCloseable {
    private static final int MAX_IO_THREADS = 256;

    private final Handle handle;

    private Store(long handle) {
        this.handle = new Handle(this, handle, Native::storeClose);
    }

    /**
     * Opens a store, after deleting what dead stores have left in its directories.
     *
     * @param options the directories and budgets
     * @return the store, for the caller to close
     * @throws SpillwayException if no directory can be used
     * @throws UnsatisfiedLinkError with the cause and the remedy, if the library cannot be loaded
     */
    public static Store open(StoreOptions options) throws SpillwayException {
        if (options.ioThreads < 1 || options.ioThreads > MAX_IO_THREADS) {
            throw new IllegalArgumentException(
                    "the count of I/O threads must be 1 to "
                            + MAX_IO_THREADS
                            + ", not "
                            + options.ioThreads);
        }
        NativeLibrary.ensureLoaded();
        ByteArrayOutputStream directories = new ByteArrayOutputStream();
        for (Path directory : options.directories) {
            directories.writeBytes(bytesOf(directory));
            directories.write(0);
        }
        long handle =
                Native.storeOpen(
                        directories.toByteArray(),
                        options.codec.number,
                        options.readMode.number,
                        options.frameBytes,
                        options.writeMemoryBytes,
                        options.readMemoryBytes,
                        options.maxDiskBytes);
        Store store = new Store(handle);
        try {
            // These are Java's threads, so that the library never has to attach one of its own.
            for (int index = 0; index < options.directories.size(); index++) {
                newDaemon("spillway-janitor", () -> Native.storeServe(handle, true)).start();
            }
            // No directory gets the last one, in case it hangs.
            int ioThreads = options.ioThreads + (options.directories.size() > 1 ? 1 : 0);
            for (int index = 0; index < ioThreads; index++) {
                newDaemon("spillway-io-" + index, () -> Native.storeServe(handle, false)).start();
            }
        } catch (RuntimeException | Error failure) {
            store.close();
            throw failure;
        }
        return store;
    }

    /** A file URI spells out the very bytes that name the file, whatever the locale. */
    static byte[] bytesOf(Path path) {
        if (!path.getFileSystem().equals(FileSystems.getDefault())) {
            throw new IllegalArgumentException(path.toUri() + " is not a folder of the system's");
        }
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        String escaped = path.toUri().toASCIIString();
        int index = "file://".length();
        while (index < escaped.length()) {
            boolean isEscape = escaped.charAt(index) == '%';
            bytes.write(
                    isEscape
                            ? Integer.parseInt(escaped, index + 1, index + 3, 16)
                            : escaped.charAt(index));
            index += isEscape ? 3 : 1;
        }
        return bytes.toByteArray();
    }

    static Thread newDaemon(String name, Runnable task) {
        // It inherits nothing from its maker, so that it keeps no user's class loader alive.
        Thread thread = new Thread(null, task, name, 0, false);
        thread.setContextClassLoader(Store.class.getClassLoader());
        thread.setDaemon(true);
        return thread;
    }

    /**
     * Makes a partition with its one writer. The file is made when there is something to write.
     *
     * @param options the subpartitions and the release policy
     * @return the partition, for the caller to close
     * @throws SpillwayException if the library fails
     */
    public Partition createPartition(PartitionOptions options) throws SpillwayException {
        return createPartition(options, null);
    }

    Partition createPartition(PartitionOptions options, @Nullable Upload upload)
            throws SpillwayException {
        LentPages pages = options.writeMemory == null ? null : new LentPages(options.writeMemory);
        long[] handles =
                Native.partitionCreate(
                        handle.value,
                        options.subpartitions,
                        options.releasePolicy.number,
                        options.selfDelimiting,
                        options.onConsumed,
                        pages,
                        pages == null ? 0 : pages.pageBytes,
                        pages == null ? 0 : pages.expectedPages,
                        upload == null ? 0 : upload.remote.handle.value,
                        upload == null ? null : upload.address.packed,
                        upload == null ? null : upload.onWhole,
                        upload != null && upload.isDurable,
                        options.codec == null ? -1 : options.codec.number,
                        options.owner,
                        options.result);
        return new Partition(this, handles[0], handles[1], options, pages);
    }

    long handle() {
        return handle.value;
    }

    /**
     * Reads the store's counters.
     *
     * @return their present values
     */
    public Stats stats() {
        try {
            return new Stats(Native.storeStats(handle.value));
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Waits until the files of all partitions released so far are deleted. */
    public void waitForCleanup() {
        try {
            Native.storeWaitForCleanup(handle.value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Releases every partition, deletes the store's folders, and ends its threads. Unlike a
     * release, this waits for the disk. Closing again does nothing.
     */
    @Override
    public void close() {
        handle.close();
    }
}
