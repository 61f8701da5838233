package io.spillway.flink.fetch;

import io.spillway.Stash;
import java.util.concurrent.Future;

/** A range of a copy that one request fetches, for all who read it. */
final class Block {
    enum Room {
        MEMORY,
        /** Beyond the read memory, and so not kept. */
        OVERDRAWN,
        DISK
    }

    final SharedCopy copy;
    final long start;
    final long end;
    final Stash stash;
    final Room room;
    final Future<?> fetch;

    /** The monitor of {@link Blocks} guards these. */
    int users;

    long unusedSinceNanos;
    boolean isPassed;

    Block(SharedCopy copy, long start, long end, Stash stash, Room room, Future<?> fetch) {
        this.copy = copy;
        this.start = start;
        this.end = end;
        this.stash = stash;
        this.room = room;
        this.fetch = fetch;
    }

    boolean holds(long offset) {
        return start <= offset && offset < end;
    }
}
