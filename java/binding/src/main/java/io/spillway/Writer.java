package io.spillway;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes one partition. Use it from one thread at a time; only {@link #close} may come from any.
 *
 * <p>Small records reach the library in batches, so a failure may show some records later. Any
 * failure other than a bad argument releases the partition, and so does closing before {@link
 * #finish}.
 */
public final class Writer implements AutoCloseable {
    /** The target that stands for every subpartition. Such a record is stored once. */
    public static final int BROADCAST = -1;

    private static final int BATCH_BYTES = 32 << 10;
    private static final int BATCH_RECORDS = 1 << 10;

    /** From this size on, a call of its own costs a record less than a copy. */
    private static final int UNBATCHED_BYTES = 4 << 10;

    private static final Batch NO_ROOM = new Batch(0, 0);

    private final Partition partition;
    private final Handle handle;
    private final int subpartitions;
    private final @Nullable LentPages pages;

    /** Has no room during a call or after the last, which sends each write to its refusal. */
    private Batch batch = new Batch(BATCH_BYTES, BATCH_RECORDS);

    /** The thread inside a native call. Any other only needs to see that it is not the one. */
    private @Nullable Thread caller;

    private boolean isClosed;

    private static final class Batch {
        final byte[] bytes;

        /** A target and a length for each record. */
        final int[] entries;

        int usedBytes;
        int usedEntries;

        Batch(int capacityBytes, int capacityRecords) {
            bytes = new byte[capacityBytes];
            entries = new int[2 * capacityRecords];
        }

        boolean fits(int length) {
            return length < UNBATCHED_BYTES
                    && length <= bytes.length - usedBytes
                    && usedEntries < entries.length;
        }

        void add(int target, int length) {
            entries[usedEntries] = target;
            entries[usedEntries + 1] = length;
            usedEntries += 2;
            usedBytes += length;
        }
    }

    private interface NativeCall {
        void run() throws SpillwayException;
    }

    Writer(Partition partition, long handle, int subpartitions, @Nullable LentPages pages) {
        this.partition = partition;
        this.handle = new Handle(this, handle, Native::writerClose);
        this.subpartitions = subpartitions;
        this.pages = pages;
    }

    /**
     * Appends one record.
     *
     * @param target a subpartition, or {@link #BROADCAST}
     * @param record all of its bytes
     * @throws IOException if the partition is released, or cannot be written
     */
    public void write(int target, byte[] record) throws IOException {
        write(target, record, 0, record.length);
    }

    /**
     * Appends one record.
     *
     * @param target a subpartition, or {@link #BROADCAST}
     * @param record its remaining bytes, which this consumes
     * @throws IOException if the partition is released, or cannot be written
     */
    public void write(int target, ByteBuffer record) throws IOException {
        int position = record.position();
        int length = record.remaining();
        if (record.hasArray()) {
            write(target, record.array(), record.arrayOffset() + position, length);
        } else {
            writeWithoutArray(target, record, length);
        }
        record.position(position + length);
    }

    private void write(int target, byte[] array, int offset, int length) throws IOException {
        Batch room = roomFor(target, length);
        if (room == null) {
            writeAlone(target, array, null, offset, length);
        } else {
            System.arraycopy(array, offset, room.bytes, room.usedBytes, length);
            room.add(target, length);
        }
    }

    private void writeWithoutArray(int target, ByteBuffer record, int length) throws IOException {
        Batch room = roomFor(target, length);
        if (room != null) {
            record.get(room.bytes, room.usedBytes, length);
            room.add(target, length);
        } else if (record.isDirect()) {
            writeAlone(target, null, record, record.position(), length);
        } else {
            writeAlone(target, Buffers.copyOf(record), null, 0, length);
        }
    }

    /** The batch that takes the record, or null if it has to go alone, behind all earlier ones. */
    private @Nullable Batch roomFor(int target, int length) throws IOException {
        if (target < BROADCAST || target >= subpartitions) {
            throw new IllegalArgumentException(
                    "there is no subpartition " + target + ": the partition has " + subpartitions);
        }
        Batch current = batch;
        if (current.fits(length)) {
            return current;
        }
        sendBatch();
        return current.fits(length) ? current : null;
    }

    private void writeAlone(
            int target,
            byte @Nullable [] array,
            @Nullable ByteBuffer direct,
            int offset,
            int length)
            throws IOException {
        call(() -> Native.writerWrite(handle.value, target, array, direct, offset, length));
    }

    private void sendBatch() throws IOException {
        Batch full = batch;
        if (full.usedEntries == 0) {
            return;
        }
        call(
                () -> {
                    Native.writerWriteBatch(
                            handle.value,
                            full.entries,
                            full.usedEntries / 2,
                            full.bytes,
                            full.usedBytes);
                    // Exactly here, so that a StackOverflowError neither loses nor repeats them.
                    full.usedEntries = 0;
                    full.usedBytes = 0;
                });
    }

    /**
     * Appends an event for every subpartition. Each event, and each change between unicast and
     * broadcast, writes out all buffered records.
     *
     * @param event at most the frame size less 16 bytes
     * @throws IOException if the partition is released, or cannot be written
     */
    public void writeEvent(byte[] event) throws IOException {
        Objects.requireNonNull(event, "event");
        sendBatch();
        call(() -> Native.writerWriteEvent(handle.value, event));
    }

    /**
     * Writes out the rest, frees the write memory, and opens the partition to views.
     *
     * @throws IOException if the partition is released, or cannot be written
     */
    public void finish() throws IOException {
        sendBatch();
        call(() -> Native.writerFinish(handle.value));
        batch = NO_ROOM;
    }

    private void call(NativeCall call) throws IOException {
        refuseCallFromInside();
        Batch afterwards = batch;
        caller = Thread.currentThread();
        batch = NO_ROOM;
        try {
            call.run();
        } catch (SpillwayException failure) {
            afterwards = NO_ROOM;
            throw failure;
        } finally {
            batch = afterwards;
            caller = null;
            Reference.reachabilityFence(this);
        }
        if (pages != null) {
            pages.checkFor(partition);
        }
    }

    private void refuseCallFromInside() {
        if (caller == Thread.currentThread()) {
            throw new IllegalStateException(
                    "a writer cannot be called from inside its WriteMemory, or a log line of its own");
        }
    }

    /**
     * Frees the writer's memory, after waiting for a write that is running. Closing again does
     * nothing.
     */
    @Override
    public void close() {
        refuseCallFromInside();
        // A second caller must not return, and reuse the pages, while the first still waits.
        synchronized (handle) {
            if (!isClosed) {
                isClosed = true;
                handle.close();
                // Only now, or a racing finish could succeed without the records in the batch.
                batch = NO_ROOM;
                if (pages != null) {
                    pages.close();
                }
            }
        }
    }
}
