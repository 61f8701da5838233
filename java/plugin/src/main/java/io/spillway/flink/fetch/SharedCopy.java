package io.spillway.flink.fetch;

import io.spillway.flink.remote.Parts;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;

/** What a TaskManager knows of one copy. The monitor of {@link Blocks} guards it. */
final class SharedCopy {
    final Future<Parts> listing;

    /** By their starts. None overlap. */
    final NavigableMap<Long, Block> blocks = new TreeMap<>();

    /** It is fetched whole once at most, or a disk that keeps taking it back would cost dearly. */
    final AtomicBoolean hasAskedForDisk = new AtomicBoolean();

    boolean isDropped;

    SharedCopy(Future<Parts> listing) {
        this.listing = listing;
    }
}
