package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.System.Logger.Level;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The library's entry points, and the methods that it calls back. Text crosses as UTF-8. */
final class Native {
    private Native() {}

    static native byte[] version();

    static native byte[] commit();

    /** Returns a line for each native method, for {@link NativeInterface} to compare. */
    static native byte[] signatures();

    static native byte[] cpuPath();

    /** Returns 1 or 0 for each of RWF_NOWAIT, hole punching and MADV_POPULATE_READ. */
    static native long[] probe(byte[] directory) throws SpillwayException;

    /** Each argument ends with a zero byte, as does each entry of the listing: "LENGTH PATH". */
    static native int commandRun(
            byte[] arguments, byte @Nullable [] listing, Command.@Nullable Fetcher fetcher);

    static native long storeOpen(
            byte[] zeroTerminatedDirectories,
            int codec,
            int readMode,
            int frameBytes,
            long writeMemoryBytes,
            long readMemoryBytes,
            long maxDiskBytes)
            throws SpillwayException;

    /** Lends the calling thread to the store until that closes. */
    static native void storeServe(long store, boolean asJanitor);

    static native long[] storeStats(long store);

    static native void storeWaitForCleanup(long store);

    static native void storeClose(long store);

    /** Returns the handles of the partition and of its writer. */
    static native long[] partitionCreate(
            long store,
            int subpartitions,
            int policy,
            boolean selfDelimiting,
            @Nullable Runnable onConsumed,
            @Nullable LentPages pages,
            int pageBytes,
            int expectedPages,
            long remote,
            byte @Nullable [] addressOfCopy,
            @Nullable Runnable onWhole,
            boolean isDurable,
            int codecOrNegative,
            byte @Nullable [] owner,
            long result)
            throws SpillwayException;

    static native void partitionRelease(long partition, byte[] cause);

    static native int partitionState(long partition);

    /** Returns null once the partition is closed. */
    static native long @Nullable [] partitionSizes(long partition);

    static native void partitionClose(long partition);

    /** {@code entries} holds a target and a length for each of {@code count} records. */
    static native void writerWriteBatch(
            long writer, int[] entries, int count, byte[] bytes, int length)
            throws SpillwayException;

    /** Here and below, the bytes are in {@code array}, or if that is null, in {@code direct}. */
    static native void writerWrite(
            long writer,
            int target,
            byte @Nullable [] array,
            @Nullable ByteBuffer direct,
            int offset,
            int length)
            throws SpillwayException;

    static native void writerWriteEvent(long writer, byte[] event) throws SpillwayException;

    static native void writerFinish(long writer) throws SpillwayException;

    static native void writerClose(long writer);

    static native long fileOpen(byte[] path) throws SpillwayException;

    static native long fileOpenSource(byte[] name, FinishedFile.Fetcher fetcher, long size)
            throws SpillwayException;

    static native int fileSubpartitions(long file);

    static native long fileOpenView(long file, int start, int end) throws SpillwayException;

    static native void fileClose(long file);

    static native long viewOpen(long partition, int start, int end, @Nullable Runnable listener)
            throws SpillwayException;

    /** Returns a {@link Content} in the low three bits, and a size above them. */
    static native long viewPeek(long view, boolean waitForDisk) throws SpillwayException;

    /** Returns the same as {@link #viewPeek}. */
    static native long viewReadFrames(
            long view,
            boolean waitForDisk,
            byte @Nullable [] array,
            ByteBuffer direct,
            int offset,
            int length)
            throws SpillwayException;

    static native byte[] viewReadRecord(long view, boolean waitForDisk, int[] contentAndTarget)
            throws SpillwayException;

    static native void viewClose(long view);

    /** Returns three counts of 21 bits: frames, bytes consumed, and (lowest) bytes produced. */
    static native long decode(
            long framesDecoded,
            byte @Nullable [] framesArray,
            ByteBuffer framesDirect,
            int framesOffset,
            int framesLength,
            byte @Nullable [] outputArray,
            ByteBuffer outputDirect,
            int outputOffset,
            int outputLength)
            throws SpillwayException;

    /** {@code inputs} holds {@link StreamSender#WORDS} numbers for each of {@code count}. */
    static native long senderOpen(long[] inputs, int count, Runnable listener)
            throws SpillwayException;

    /** Returns a {@link StreamSender.Progress} in the low two bits, and a size above them. */
    static native int senderFill(
            long sender, byte @Nullable [] array, ByteBuffer direct, int offset, int length)
            throws SpillwayException;

    static native boolean senderConfirm(long sender, int ends);

    static native void senderClose(long sender);

    /** {@code channels} holds a tag and a range for each. */
    static native long receiverOpen(long[] channels) throws SpillwayException;

    /** Returns the count of deliveries in the high half, and the bytes consumed in the low. */
    static native long receiverDecode(
            long receiver,
            byte @Nullable [] inputArray,
            ByteBuffer inputDirect,
            int inputOffset,
            int inputLength,
            boolean isLocal,
            byte @Nullable [] outputArray,
            ByteBuffer outputDirect,
            int outputOffset,
            int outputLength,
            int[] deliveries)
            throws SpillwayException;

    static native boolean receiverPosition(long receiver, int channel, long[] itemsAndBytes);

    static native void receiverClose(long receiver);

    static native long remoteOpen(long store, int threads, int maxPuts, long hostTimeoutMillis);

    /** This and the next lend the calling thread until the remote is closed. */
    static native void remoteServe(long remote, Requests requests, byte[] chunk);

    static native void remoteKeepTime(long remote);

    static native long[] remoteFigures(long remote);

    static native void remoteClose(long remote);

    static native void uploadComplete(long partition, byte @Nullable [] summary)
            throws SpillwayException;

    static native void uploadAbandon(long partition);

    static native long downloadOpen(
            long remote, long result, int inputs, int hosts, Runnable listener);

    static native void downloadAdd(
            long download,
            byte[] address,
            int channel,
            long tag,
            long range,
            long items,
            long bytes);

    /** Returns the same as {@link #senderFill}. */
    static native int downloadFill(
            long download, byte @Nullable [] array, ByteBuffer direct, int offset, int length)
            throws SpillwayException;

    static native long[] downloadFailedChannels(long download);

    static native long downloadRequests(long download);

    static native void downloadClose(long download);

    // The library calls what follows.

    /** The numbers are the status codes of {@code spillway.h}. */
    static Throwable newException(int status, byte[] text) {
        String message = new String(text, UTF_8);
        switch (status) {
            case 1: // invalid argument
            case 10: // limit exceeded
            case 11: // buffer too small
                return new IllegalArgumentException(message);
            case 2: // invalid handle
            case 3: // invalid state
                return new IllegalStateException(message);
            case 4:
                return new SpillwayException.NotFound(message);
            case 5:
                return new SpillwayException.Released(message);
            case 6:
            case 7: // unsupported version
                return new SpillwayException.Damaged(message);
            case 9:
                return new SpillwayException.DiskFull(message);
            default:
                return new SpillwayException(message);
        }
    }

    static void log(int level, byte[] text) {
        Level javaLevel = level == 1 ? Level.ERROR : level == 2 ? Level.WARNING : Level.INFO;
        Spillway.log(javaLevel, new String(text, UTF_8), null);
    }

    /** The callback is null if its owner has been collected. */
    static void runCallback(@Nullable Object callback) {
        try {
            if (callback != null) {
                ((Runnable) callback).run();
            }
        } catch (Throwable failure) {
            Spillway.log(Level.ERROR, "a listener or callback threw an exception", failure);
        }
    }

    static @Nullable ByteBuffer takePage(Object pages) {
        return ((LentPages) pages).take();
    }

    static void refusePage(Object pages) {
        ((LentPages) pages).refuse();
    }

    static void giveBackPages(Object pages) {
        ((LentPages) pages).giveBack();
    }
}
