package io.spillway;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Verifies and decodes the buffers of one consumer's {@link StreamSender}s, many deliveries at a
 * time. It is not thread-safe. It is public for the Flink plugin alone, and may change in any
 * release.
 */
public final class StreamReceiver implements AutoCloseable {
    private static final Kind[] KINDS = Kind.values();
    private static final int MAX_DELIVERIES = 128;
    private static final int COLUMNS = 3;

    /** What a delivery is. The bytes of the last five are a message in UTF-8, or empty. */
    public enum Kind {
        /** Decoded bytes, which may start or end inside a record. */
        RECORDS,
        /** One event. */
        EVENT,
        /** The channel is whole. */
        END,
        /** The same, and its sender waits to hear of it. */
        END_TO_CONFIRM,
        /** The data was freed by consumption, or the sender knows no such partition. */
        NOT_FOUND,
        /** The scheduler has released the partition. */
        RELEASED,
        /** The sender cannot read the data. */
        FAILED,
        /** The bytes were altered on their way, and the channel's number may be so too. */
        GARBLED,
        /** The data is in the remote folder, and no longer with the sender. */
        ELSEWHERE
    }

    /** Gathers what each channel must carry, in the order of their numbers. */
    public static final class Channels {
        private final long[] words;
        private int filled;

        /**
         * Makes an empty list.
         *
         * @param count how many it will hold
         */
        public Channels(int count) {
            words = new long[2 * count];
        }

        /**
         * Adds the next channel.
         *
         * @param tag the name that both ends have for the partition
         * @param start the first subpartition
         * @param end the subpartition after the last
         */
        public void add(long tag, int start, int end) {
            words[filled++] = tag;
            words[filled++] = StreamSender.packRange(start, end);
        }
    }

    /** A place in one channel. */
    public static final class Position {
        final int channel;
        final long items;
        final long bytes;

        Position(int channel, long items, long bytes) {
            this.channel = channel;
            this.items = items;
            this.bytes = bytes;
        }
    }

    private final Handle handle;
    private final int[] table = new int[COLUMNS * MAX_DELIVERIES];

    /**
     * Makes a receiver that expects the start of each channel.
     *
     * @param channels all of them
     * @throws SpillwayException if the library fails
     */
    public StreamReceiver(Channels channels) throws SpillwayException {
        NativeLibrary.ensureLoaded();
        handle = new Handle(this, Native.receiverOpen(channels.words), Native::receiverClose);
    }

    /**
     * Decodes some of a buffer, and moves its position. Its rest must come before any other buffer.
     *
     * @param input what a sender filled
     * @param isLocal whether a sender in this process filled it, and so has verified its frames
     * @param output with room for the frame size; it gets the deliveries back to back
     * @return the count of deliveries, which the other methods describe until the next call
     * @throws SpillwayException if the library fails
     */
    public int decode(ByteBuffer input, boolean isLocal, ByteBuffer output)
            throws SpillwayException {
        Buffers.checkWritable(output);
        try {
            long result =
                    Native.receiverDecode(
                            handle.value,
                            Buffers.array(input),
                            input,
                            Buffers.offset(input),
                            input.remaining(),
                            isLocal,
                            Buffers.array(output),
                            output,
                            Buffers.offset(output),
                            output.remaining(),
                            table);
            input.position(input.position() + (int) result);
            return (int) (result >>> Integer.SIZE);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Tells what a delivery is.
     *
     * @param delivery its number
     * @return its kind
     */
    public Kind kind(int delivery) {
        return KINDS[table[COLUMNS * delivery]];
    }

    /**
     * Tells whom a delivery is for.
     *
     * @param delivery its number
     * @return its channel
     */
    public int channel(int delivery) {
        return table[COLUMNS * delivery + 1];
    }

    /**
     * Tells how much of the output a delivery takes.
     *
     * @param delivery its number
     * @return its length
     */
    public int bytes(int delivery) {
        return table[COLUMNS * delivery + 2];
    }

    /**
     * Tells where another sender would have to go on with a channel.
     *
     * @param channel its number
     * @return what has been decoded of it, or null if that is all
     */
    public @Nullable Position position(int channel) {
        try {
            long[] counts = new long[2];
            return Native.receiverPosition(handle.value, channel, counts)
                    ? new Position(channel, counts[0], counts[1])
                    : null;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public void close() {
        handle.close();
    }
}
