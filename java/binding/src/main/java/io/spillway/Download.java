package io.spillway;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Goes on with a gate's channels from their copies, as a stream for its {@link StreamReceiver}. It
 * never waits for the store. It is public for the Flink plugin alone, and may change in any
 * release.
 */
public final class Download implements AutoCloseable {
    private final Handle handle;

    // The library refers to it weakly.
    @SuppressWarnings("unused")
    private final Runnable listener;

    /**
     * Starts a stream with no channels.
     *
     * @param remote what makes the requests
     * @param result tells the gates of one result from others, since they want the same copies
     * @param inputs how many the gate has in all
     * @param hosts how many TaskManagers have produced them
     * @param listener told to fill again, from any thread
     */
    public Download(RemoteCopies remote, long result, int inputs, int hosts, Runnable listener) {
        this.listener = listener;
        long opened = Native.downloadOpen(remote.handle.value, result, inputs, hosts, listener);
        handle = new Handle(this, opened, Native::downloadClose);
    }

    /**
     * Adds a channel. Nothing is asked for until the next fill.
     *
     * @param copy where its partition is
     * @param tag the name that both ends have for the partition
     * @param start the first subpartition
     * @param end the subpartition after the last
     * @param from where the receiver stands
     */
    public void add(CopyAddress copy, long tag, int start, int end, StreamReceiver.Position from) {
        try {
            long range = StreamSender.packRange(start, end);
            Native.downloadAdd(
                    handle.value, copy.packed, from.channel, tag, range, from.items, from.bytes);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Writes what is ready, maybe nothing, and moves the position past it.
     *
     * @param buffer with room for the store's frame size and {@link StreamSender#OVERHEAD_BYTES}
     * @return whether another buffer can be filled before the listener is called
     * @throws SpillwayException if a copy cannot be read
     */
    public boolean fill(ByteBuffer buffer) throws SpillwayException {
        Buffers.checkWritable(buffer);
        try {
            int result =
                    Native.downloadFill(
                            handle.value,
                            Buffers.array(buffer),
                            buffer,
                            Buffers.offset(buffer),
                            buffer.remaining());
            buffer.position(buffer.position() + (result >>> 2));
            return (result & 3) == 0;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Follows a failed fill.
     *
     * @return all channels whose copies are known to be of no use
     */
    public int[] failedChannels() {
        try {
            return Arrays.stream(Native.downloadFailedChannels(handle.value))
                    .mapToInt(Math::toIntExact)
                    .toArray();
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Counts the requests that it has made, retries included.
     *
     * @return those for which it was the first to ask
     */
    public long requests() {
        try {
            return Native.downloadRequests(handle.value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** From any thread. It waits for no request. */
    @Override
    public void close() {
        try {
            handle.close();
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
