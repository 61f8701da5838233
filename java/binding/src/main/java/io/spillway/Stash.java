package io.spillway;

import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Room in a store for bytes that are fetched from a remote folder. One thread fills it, and then
 * any may read it. It is public for the Flink plugin alone, and may change in any release.
 */
public final class Stash implements AutoCloseable {
    private final Handle handle;

    private Stash(long handle) {
        this.handle = new Handle(this, handle, Native::stashClose);
    }

    private static @Nullable Stash of(long handleOrZero) {
        return handleOrZero == 0 ? null : new Stash(handleOrZero);
    }

    /**
     * Tells how much of its read memory a store lends.
     *
     * @param store whose
     * @return the most that all stashes together may have
     */
    public static long memoryBytes(Store store) {
        return Native.stashMemoryBytes(store.handle());
    }

    /**
     * Takes room in the read memory, without waiting.
     *
     * @param store whose
     * @param bytes how much
     * @return null if there is none
     */
    public static @Nullable Stash inMemory(Store store, int bytes) {
        return of(Native.stashInMemory(store.handle(), bytes, false));
    }

    /**
     * Takes room beyond the read memory, for a reader that would else have to wait for others.
     *
     * @param store whose
     * @param bytes how much
     * @return the room
     */
    public static Stash overdrawn(Store store, int bytes) {
        return new Stash(Native.stashInMemory(store.handle(), bytes, true));
    }

    /**
     * Takes room on the disk. A writer that needs it takes it back, and all calls then fail.
     *
     * @param store whose
     * @param bytes how much
     * @return null if the disk or the quota cannot spare it
     */
    public static @Nullable Stash onDisk(Store store, int bytes) {
        return of(Native.stashOnDisk(store.handle(), bytes));
    }

    /**
     * Adds bytes behind those that it has.
     *
     * @param buffer whose start holds them
     * @param length how many
     * @throws SpillwayException if the disk fails, or a writer has taken the room
     */
    public void append(byte[] buffer, int length) throws SpillwayException {
        try {
            Native.stashAppend(handle.value, buffer, length);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Reads bytes that it has.
     *
     * @param offset where in the stash
     * @param buffer to fill
     * @param at where in the buffer
     * @param length the most to read
     * @return how much was read, at least one byte
     * @throws SpillwayException if the disk fails, or a writer has taken the room
     */
    public int read(int offset, byte[] buffer, int at, int length) throws SpillwayException {
        try {
            return Native.stashRead(handle.value, offset, buffer, at, length);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Gives the room back, without waiting for the disk. */
    @Override
    public void close() {
        handle.close();
    }
}
