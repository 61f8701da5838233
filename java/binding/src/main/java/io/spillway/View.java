package io.spillway;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One consumer's cursor over a range of subpartitions. Calls from several threads take turns.
 *
 * <p>Each subpartition's records come in the order written. Broadcast records and events come once
 * for each subpartition in the range. A view is read either as records or as frames. It has read
 * its subpartitions to their end once a read has answered {@link Content#END}; a peek does not
 * count. After damage or a release, every read fails.
 */
public final class View implements AutoCloseable {
    private static final Content[] CONTENTS = Content.values();
    private static final int CONTENT_BITS = 3;

    private final Handle handle;

    // The library holds listeners and sources weakly, and a collected partition would be released.
    @SuppressWarnings("unused")
    private final @Nullable Object[] keptAlive;

    View(Object partitionOrFile, long handle, @Nullable Runnable listener) {
        this.handle = new Handle(this, handle, Native::viewClose);
        this.keptAlive = new Object[] {partitionOrFile, listener};
    }

    /**
     * Reads the next record or event, decoded. A self-delimiting partition refuses this.
     *
     * @param wait whether to wait for the disk
     * @return a record, an event, or why there is none
     * @throws SpillwayException if the partition is released, or its data is damaged
     */
    public Item readRecord(Wait wait) throws SpillwayException {
        try {
            int[] contentAndTarget = new int[2];
            byte[] bytes = Native.viewReadRecord(handle.value, forDisk(wait), contentAndTarget);
            return new Item(CONTENTS[contentAndTarget[0]], contentAndTarget[1], bytes);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Puts whole frames, or one event, in the buffer, and moves its position past them.
     *
     * @param buffer with room for the store's frame size, or for the event that is next
     * @param wait whether to wait for the disk
     * @return what was read
     * @throws SpillwayException if the partition is released, or its data is damaged
     */
    public Content readFrames(ByteBuffer buffer, Wait wait) throws SpillwayException {
        Buffers.checkWritable(buffer);
        try {
            long result =
                    Native.viewReadFrames(
                            handle.value,
                            forDisk(wait),
                            Buffers.array(buffer),
                            buffer,
                            Buffers.offset(buffer),
                            buffer.remaining());
            buffer.position(buffer.position() + (int) (result >>> CONTENT_BITS));
            return contentOf(result);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /**
     * Tells what {@link #readFrames} will deliver next.
     *
     * @param wait whether to wait for the disk
     * @return its kind and size
     * @throws SpillwayException if the partition is released, or its data is damaged
     */
    public Next peek(Wait wait) throws SpillwayException {
        try {
            long result = Native.viewPeek(handle.value, forDisk(wait));
            return new Next(contentOf(result), result >>> CONTENT_BITS);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private static boolean forDisk(Wait wait) {
        return wait.equals(Wait.FOR_DISK);
    }

    private static Content contentOf(long result) {
        return CONTENTS[(int) result & ((1 << CONTENT_BITS) - 1)];
    }

    /**
     * Closes the view. If that completes the partition's consumption, its callback runs here.
     * Closing again does nothing.
     */
    @Override
    public void close() {
        try {
            handle.close();
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
