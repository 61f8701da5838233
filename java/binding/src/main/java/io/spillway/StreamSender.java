package io.spillway;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Fills buffers from views of many partitions, for a {@link StreamReceiver}. It waits for none of
 * them. It is public for the Flink plugin alone, and may change in any release.
 */
public final class StreamSender implements AutoCloseable {
    /** What a buffer needs beside one frame. */
    public static final int OVERHEAD_BYTES = 8;

    static final int WORDS = 4;
    private static final Progress[] PROGRESS = Progress.values();

    /** What follows a filled buffer. */
    public enum Progress {
        /** Another buffer can be filled. */
        MORE,
        /** Nothing until the listener is called. */
        PENDING,
        /** Every channel has had its end or its failure. */
        DONE,
        /** The same, but some of the ends are yet to be confirmed. */
        UNCONFIRMED
    }

    /** Gathers what one consumer wants. */
    public static final class Inputs {
        private final long[] words;
        private int count;

        /**
         * Makes an empty list.
         *
         * @param capacity the most that it will hold
         */
        public Inputs(int capacity) {
            words = new long[WORDS * capacity];
        }

        /**
         * Adds one channel. Its partition's owner keeps that reachable.
         *
         * @param channel the receiver's number for it
         * @param partition null to report it as not found
         * @param tag the name that both ends have for the partition
         * @param start the first subpartition
         * @param end the subpartition after the last
         * @param consumes whether the read counts as consumption, once its end is confirmed
         */
        public void add(
                int channel,
                @Nullable Partition partition,
                long tag,
                int start,
                int end,
                boolean consumes) {
            int at = WORDS * count++;
            words[at] = partition == null ? 0 : partition.handle();
            words[at + 1] = tag;
            words[at + 2] = packRange(start, end);
            words[at + 3] = (long) channel << 1 | (consumes ? 1 : 0);
        }
    }

    private final Handle handle;

    // The library refers to it weakly.
    @SuppressWarnings("unused")
    private final Runnable listener;

    /**
     * Starts a stream. An input that cannot be opened becomes a failure in the stream.
     *
     * @param inputs what to send
     * @param listener told to fill again, as a view's listener is
     * @throws SpillwayException if the library fails
     */
    public StreamSender(Inputs inputs, Runnable listener) throws SpillwayException {
        NativeLibrary.ensureLoaded();
        this.listener = listener;
        long opened = Native.senderOpen(inputs.words, inputs.count, listener);
        this.handle = new Handle(this, opened, Native::senderClose);
    }

    static long packRange(int start, int end) {
        return (long) start << Integer.SIZE | Integer.toUnsignedLong(end);
    }

    /**
     * Writes what is ready, maybe nothing, and moves the position past it.
     *
     * @param buffer with room for the store's frame size and {@link #OVERHEAD_BYTES}
     * @return what follows
     * @throws SpillwayException if the library fails
     */
    public Progress fill(ByteBuffer buffer) throws SpillwayException {
        Buffers.checkWritable(buffer);
        try {
            int result =
                    Native.senderFill(
                            handle.value,
                            Buffers.array(buffer),
                            buffer,
                            Buffers.offset(buffer),
                            buffer.remaining());
            buffer.position(buffer.position() + (result >>> 2));
            return PROGRESS[result & 3];
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Counts reads as consumption. A partition's callback may run here.
     *
     * @param ends how many more {@link StreamReceiver.Kind#END_TO_CONFIRM} the receiver has had
     * @return whether all ends that were sent are confirmed
     */
    public boolean confirm(int ends) {
        try {
            return Native.senderConfirm(handle.value, ends);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Closes the views. Reads that are not confirmed do not count. */
    @Override
    public void close() {
        try {
            handle.close();
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
