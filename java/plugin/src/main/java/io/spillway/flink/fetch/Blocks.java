package io.spillway.flink.fetch;

import io.spillway.Stash;
import io.spillway.Store;
import io.spillway.flink.remote.Parts;
import java.io.InterruptedIOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * A TaskManager's blocks, within its read memory. One that nobody uses stays until its room is
 * needed. The monitor is never held across a request or a wait for the disk.
 */
final class Blocks {
    /** What a reader gets when others hold all memory. So none ever waits for another. */
    private static final int OVERDRAFT_BYTES = 256 << 10;

    private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Store store;
    private final LongAdder bytesRead;

    /** Unused, and read to their end. Consumers start in order, so these go first. */
    private final Set<Block> passed = new LinkedHashSet<>();

    /** Unused, the longest so first. */
    private final Set<Block> spare = new LinkedHashSet<>();

    private long spareBytes;

    Blocks(Store store, LongAdder bytesRead) {
        this.store = store;
        this.bytesRead = bytesRead;
    }

    /**
     * The block that holds {@code offset}, for the caller to give back. A new one covers as much of
     * {@code start} to {@code end} as its part does, and no other block. Null if memory is short.
     * It leaves {@code sparedBytes} of the blocks that neighbours are likely to want.
     */
    synchronized @Nullable Block take(
            SharedCopy copy, Parts parts, long offset, long start, long end, long sparedBytes) {
        Map.Entry<Long, Block> before = copy.blocks.floorEntry(offset);
        if (before != null && Downloads.hasFailed(before.getValue().fetch)) {
            drop(before.getValue());
            before = copy.blocks.floorEntry(offset);
        }
        if (before != null && before.getValue().holds(offset)) {
            return use(before.getValue());
        }
        if (before != null && before.getValue().end >= start) {
            // The consumer that read its end may have run on another TaskManager.
            giveBack(use(before.getValue()), true);
        }
        Parts.Part part = parts.at(offset);
        Long next = copy.blocks.higherKey(offset);
        long from =
                Math.max(Math.max(start, part.start), before == null ? 0 : before.getValue().end);
        long to = Math.min(Math.min(end, part.end), next == null ? end : next);
        Stash stash = copy.isDropped ? null : roomFor((int) (to - from), sparedBytes);
        if (stash == null) {
            return null;
        }
        Block block = start(copy, parts, from, to, stash, Block.Room.MEMORY);
        block.users++;
        copy.blocks.put(from, block);
        return block;
    }

    private Block use(Block block) {
        block.users++;
        unlist(block);
        return block;
    }

    private @Nullable Stash roomFor(int bytes, long sparedBytes) {
        while (true) {
            Stash stash = Stash.inMemory(store, bytes);
            if (stash != null || (passed.isEmpty() && spare.isEmpty())) {
                return stash;
            }
            Block next = (passed.isEmpty() ? spare : passed).iterator().next();
            if (spareBytes <= sparedBytes
                    && passed.isEmpty()
                    && System.nanoTime() - next.unusedSinceNanos < STALE_NANOS) {
                return null;
            }
            if (passed.isEmpty() && next.end - next.start > 2 * CopyBytes.TAIL_BYTES) {
                next.copy.lostBets.incrementAndGet();
            }
            drop(next);
        }
    }

    /** A block for one reader, of which {@link #take} has had no room. */
    Block overdraw(SharedCopy copy, Parts parts, long start, long end) {
        long to = Math.min(Math.min(end, parts.at(start).end), start + OVERDRAFT_BYTES);
        Stash stash = Stash.overdrawn(store, (int) (to - start));
        Block block = start(copy, parts, start, to, stash, Block.Room.OVERDRAWN);
        block.users++;
        return block;
    }

    /** Fetches a copy whole, if the disk can spare the room. This waits for the disk. */
    void keepOnDisk(SharedCopy copy, Parts parts) {
        // Others wait here, or they would fetch their own ranges meanwhile.
        synchronized (copy) {
            if (copy.hasAskedForDisk) {
                return;
            }
            copy.hasAskedForDisk = true;
            for (long start = 0; start < parts.size(); start = parts.at(start).end) {
                long end = parts.at(start).end;
                Stash stash = Stash.onDisk(store, (int) (end - start));
                if (stash == null || !addOnDisk(copy, parts, start, end, stash)) {
                    return;
                }
            }
        }
    }

    private synchronized boolean addOnDisk(
            SharedCopy copy, Parts parts, long start, long end, Stash stash) {
        if (copy.isDropped) {
            stash.close();
            return false;
        }
        List.copyOf(copy.blocks.subMap(start, end).values()).forEach(this::drop);
        copy.blocks.put(start, start(copy, parts, start, end, stash, Block.Room.DISK));
        return true;
    }

    private Block start(
            SharedCopy copy, Parts parts, long start, long end, Stash stash, Block.Room room) {
        Future<?> fetch =
                copy.request(
                        () -> {
                            parts.read(
                                    start,
                                    end,
                                    (bytes, length) -> {
                                        if (Thread.currentThread().isInterrupted()) {
                                            throw new InterruptedIOException();
                                        }
                                        stash.append(bytes, length);
                                        bytesRead.add(length);
                                        copy.steps.incrementAndGet();
                                    });
                            return null;
                        });
        return new Block(copy, start, end, stash, room, fetch);
    }

    /** {@code isPassed} if its user has read it to its end. */
    synchronized void giveBack(Block block, boolean isPassed) {
        block.isPassed |= isPassed;
        if (--block.users > 0) {
            return;
        }
        if (!block.equals(block.copy.blocks.get(block.start))) {
            drop(block);
        } else if (block.room == Block.Room.MEMORY) {
            block.unusedSinceNanos = System.nanoTime();
            (block.isPassed ? passed : spare).add(block);
            spareBytes += block.isPassed ? 0 : block.end - block.start;
        }
    }

    private void unlist(Block block) {
        passed.remove(block);
        spareBytes -= spare.remove(block) ? block.end - block.start : 0;
    }

    /** Nobody else will get it. Its room is free once its users have given it back. */
    synchronized void drop(Block block) {
        block.copy.blocks.remove(block.start, block);
        if (block.users == 0) {
            unlist(block);
            block.fetch.cancel(true);
            block.stash.close();
        }
    }

    synchronized void dropAll(SharedCopy copy) {
        copy.isDropped = true;
        copy.listing.cancel(true);
        List.copyOf(copy.blocks.values()).forEach(this::drop);
    }
}
