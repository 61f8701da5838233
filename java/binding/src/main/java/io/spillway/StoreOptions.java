package io.spillway;

import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** How to open a {@link Store}, which checks the values. Each setter returns this object. */
public final class StoreOptions {
    final List<Path> directories;
    Codec codec = Codec.AUTO;
    ReadMode readMode = ReadMode.PREAD;
    int frameBytes = 32 << 10;
    long writeMemoryBytes = 16 << 20;
    long readMemoryBytes = 64 << 20;
    long maxDiskBytes = Long.MAX_VALUE;
    int ioThreads = 2;

    /**
     * Starts from the defaults.
     *
     * @param directories where files go; the store makes a folder in each, and spreads files over
     *     them
     */
    public StoreOptions(Path... directories) {
        this.directories = List.of(directories);
    }

    /**
     * Sets how frames are encoded.
     *
     * @param codec {@link Codec#AUTO} by default
     * @return this
     */
    public StoreOptions codec(Codec codec) {
        this.codec = Objects.requireNonNull(codec, "codec");
        return this;
    }

    /**
     * Sets how files are read.
     *
     * @param readMode {@link ReadMode#PREAD} by default
     * @return this
     */
    public StoreOptions readMode(ReadMode readMode) {
        this.readMode = Objects.requireNonNull(readMode, "readMode");
        return this;
    }

    /**
     * Sets the size of the largest frame, header included.
     *
     * @param frameBytes 1 KiB to 64 KiB; 32 KiB by default
     * @return this
     */
    public StoreOptions frameBytes(int frameBytes) {
        this.frameBytes = frameBytes;
        return this;
    }

    /**
     * Sets the most native memory that each writer takes, unless it has a {@link WriteMemory}.
     *
     * @param writeMemoryBytes at least 32 KiB; 16 MiB by default
     * @return this
     */
    public StoreOptions writeMemoryBytes(long writeMemoryBytes) {
        this.writeMemoryBytes = writeMemoryBytes;
        return this;
    }

    /**
     * Sets the most native memory that all views' read-ahead takes.
     *
     * @param readMemoryBytes at least a frame; 64 MiB by default
     * @return this
     */
    public StoreOptions readMemoryBytes(long readMemoryBytes) {
        this.readMemoryBytes = readMemoryBytes;
        return this;
    }

    /**
     * Sets the most that all files hold together.
     *
     * @param maxDiskBytes no quota by default
     * @return this
     */
    public StoreOptions maxDiskBytes(long maxDiskBytes) {
        this.maxDiskBytes = maxDiskBytes;
        return this;
    }

    /**
     * Sets how many threads read for views that must not wait.
     *
     * @param ioThreads 1 to 256; 2 by default
     * @return this
     */
    public StoreOptions ioThreads(int ioThreads) {
        this.ioThreads = ioThreads;
        return this;
    }
}
