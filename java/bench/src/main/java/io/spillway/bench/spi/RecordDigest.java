package io.spillway.bench.spi;

import io.spillway.testkit.spi.RecordSplitter;
import org.apache.flink.core.memory.MemorySegment;

/**
 * A hash of every byte of a set of records, each of eight bytes or more. It ignores their order,
 * which the two shuffles choose differently within a range. Both pay for it, so it is kept cheap.
 */
public final class RecordDigest implements RecordSplitter.Sink {
    private static final long ODD_MULTIPLIER = 0x9E3779B97F4A7C15L;

    private long sum;

    @Override
    public void accept(MemorySegment segment, int offset, int length) {
        int lastWord = offset + length - Long.BYTES;
        int position = offset;
        long hash = length;
        while (lastWord - position > 24) {
            hash = mix(hash, segment, position, position + 8, position + 16, position + 24);
            position += 32;
        }
        // The last four words overlap where fewer than 32 bytes are left.
        hash =
                mix(
                        hash,
                        segment,
                        Math.min(position, lastWord),
                        Math.min(position + 8, lastWord),
                        Math.min(position + 16, lastWord),
                        lastWord);
        sum += hash ^ (hash >>> 32);
    }

    public long value() {
        return sum;
    }

    private static long mix(long hash, MemorySegment from, int a, int b, int c, int d) {
        long words =
                from.getLong(a)
                        + Long.rotateLeft(from.getLong(b), 13)
                        + Long.rotateLeft(from.getLong(c), 29)
                        + Long.rotateLeft(from.getLong(d), 47);
        return (Long.rotateLeft(hash, 31) + words) * ODD_MULTIPLIER;
    }
}
