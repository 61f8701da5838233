package io.spillway.bench.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.junit.jupiter.api.Test;

/** The benchmark's check of what it reads back is cheap, and must still be able to fail. */
class RecordDigestTest {
    private final SplittableRandom random = new SplittableRandom(1);

    @Test
    void noticesEveryFlippedBit() {
        for (int length = Long.BYTES; length <= 100; length++) {
            byte[] record = randomRecord(length);
            long intact = digest(record);
            for (int bit = 0; bit < Byte.SIZE * length; bit++) {
                byte[] damaged = record.clone();
                damaged[bit / Byte.SIZE] ^= (byte) (1 << (bit % Byte.SIZE));
                assertThat(digest(damaged)).as("bit %d of %d", bit, length).isNotEqualTo(intact);
            }
        }
    }

    @Test
    void noticesALostOrRepeatedRecordButNotTheOrder() {
        byte[] first = randomRecord(29);
        byte[] second = randomRecord(200);
        assertThat(digest(first, second))
                .isEqualTo(digest(second, first))
                .isNotEqualTo(digest(first))
                .isNotEqualTo(digest(first, first))
                .isNotEqualTo(digest(first, second, second, second));
    }

    private byte[] randomRecord(int length) {
        byte[] record = new byte[length];
        random.nextBytes(record);
        return record;
    }

    private static long digest(byte[]... records) {
        RecordDigest digest = new RecordDigest();
        for (byte[] record : records) {
            digest.accept(MemorySegmentFactory.wrap(record), 0, record.length);
        }
        return digest.value();
    }
}
