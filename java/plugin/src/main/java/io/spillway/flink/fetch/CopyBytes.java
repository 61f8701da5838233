package io.spillway.flink.fetch;

import io.spillway.ByteSource;
import io.spillway.flink.remote.Parts;
import java.io.IOException;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** One channel's way to the bytes of a copy. One thread at a time uses it. */
final class CopyBytes implements ByteSource, AutoCloseable {
    /** The footer, and for most files the whole directory. */
    static final int TAIL_BYTES = 16 << 10;

    final SharedCopy copy;
    final Parts parts;
    private final Blocks blocks;
    private final long directoriesBytes;

    /** Fetches reach to multiples of this, for the neighbours that will be read next. */
    volatile long gridBytes = 1;

    /** Hears of each read, and tells how far the reads from there on are known to go. */
    LongUnaryOperator onRead = offset -> 0;

    private @Nullable Block current;

    CopyBytes(SharedCopy copy, Parts parts, Downloads downloads) {
        this.copy = copy;
        this.parts = parts;
        this.blocks = downloads.blocks;
        this.directoriesBytes = downloads.memoryBytes - downloads.dataBytes;
    }

    @Override
    public long size() {
        return parts.size();
    }

    /** Other stages may want the memory too, so the grid shrinks until all fits. */
    long gridBytes() {
        return Math.max(1, (long) (gridBytes * Math.pow(0.75, copy.lostBets.get())));
    }

    /** From any thread. Null if memory is short. {@code isEarly} if others are read first. */
    @Nullable Block take(long start, long end, boolean isEarly) {
        long grid = gridBytes();
        long from = start / grid * grid;
        long to = (end + grid - 1) / grid * grid;
        if (end > size() - TAIL_BYTES) {
            from = Math.min(from, size() - TAIL_BYTES);
            to = size();
        }
        // What can wait leaves the directories, and on a grid the blocks that it will soon want.
        long sparedBytes = !isEarly ? 0 : grid > 1 ? Long.MAX_VALUE : directoriesBytes;
        return blocks.take(copy, parts, start, from, to, sparedBytes);
    }

    @Override
    public void readFully(long offset, byte[] buffer) throws IOException {
        long end = Math.max(offset + buffer.length, onRead.applyAsLong(offset));
        for (int filled = 0; filled < buffer.length; ) {
            long at = offset + filled;
            Block block = blockAt(at, end);
            try {
                Downloads.await(block.fetch);
                int length = (int) Math.min(buffer.length - filled, block.end - at);
                filled += block.stash.read((int) (at - block.start), buffer, filled, length);
            } catch (IOException failure) {
                if (Thread.currentThread().isInterrupted()) {
                    throw failure;
                }
                blocks.drop(block);
                close();
                // A writer may have taken the room on the disk, so memory gets a try.
                if (block.room != Block.Room.DISK) {
                    throw failure;
                }
            }
        }
    }

    private Block blockAt(long offset, long end) {
        Block block = current;
        if (block != null && block.holds(offset)) {
            return block;
        }
        letGo(block != null && offset >= block.end && block.end < size());
        block = take(offset, end, false);
        current = block == null ? blocks.overdraw(copy, parts, offset, end) : block;
        return current;
    }

    /** {@code isPassed} if the block that was read last has been read to its end. */
    void letGo(boolean isPassed) {
        if (current != null) {
            blocks.giveBack(current, isPassed);
            current = null;
        }
    }

    /** It can still be read, and must then be closed again. */
    @Override
    public void close() {
        letGo(false);
    }
}
