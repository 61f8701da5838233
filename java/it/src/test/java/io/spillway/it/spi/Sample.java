package io.spillway.it.spi;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;

/**
 * An output that holds records of 1 KiB, which can be made again to check a reader. They are
 * random, so a file is about as large as its records, and no two samples share any.
 */
record Sample(Output output, int recordsEach, long seed) {
    private static final int RECORD_BYTES = 1024 - Integer.BYTES;
    private static final AtomicLong NEXT_SEED = new AtomicLong();

    /** Nothing is written yet. */
    Sample(Output output, int kibEach) {
        this(output, kibEach, NEXT_SEED.incrementAndGet());
    }

    /** A finished blocking partition with {@code kibEach} in each subpartition. */
    static Sample write(ShuffleNode producer, int subpartitions, int kibEach) throws IOException {
        Sample sample = new Sample(producer.createOutput(subpartitions), kibEach);
        sample.emitAll();
        sample.output.finish();
        return sample;
    }

    void emitAll() throws IOException {
        for (int index = 0; index < recordsEach; index++) {
            for (int target = 0; target < output.partition().getNumberOfSubpartitions(); target++) {
                output.emit(record(target, index), target);
            }
        }
    }

    /** Reads one subpartition to its end through a gate of its own, and checks every record. */
    void assertReadBy(ShuffleNode consumer, int subpartition)
            throws IOException, InterruptedException {
        Received received = Received.all(consumer.openGate(output, subpartition, subpartition));
        assertWhole(received, subpartition, subpartition);
    }

    /** What came from this output is all of the range, each subpartition in its own order. */
    void assertWhole(Received received, int first, int last) {
        assertNoneWrong(received, first, last);
        assertThat(received.recordsFrom(output).size())
                .as("records")
                .isEqualTo(recordsEach * (last - first + 1));
    }

    /** The same, but each subpartition may end early. */
    void assertNoneWrong(Received received, int first, int last) {
        int[] counts = new int[last + 1];
        for (ByteBuffer record : received.recordsFrom(output)) {
            int subpartition = record.getInt(0);
            if (subpartition < first || subpartition > last) {
                throw new AssertionError("A record of subpartition " + subpartition + " came");
            }
            int index = counts[subpartition]++;
            if (index >= recordsEach
                    || !record.equals(ByteBuffer.wrap(record(subpartition, index)))) {
                throw new AssertionError("Wrong record " + index + " in " + subpartition);
            }
        }
    }

    private byte[] record(int subpartition, int index) {
        byte[] record = new byte[RECORD_BYTES];
        new SplittableRandom(seed << 40 | (long) subpartition << 24 | index).nextBytes(record);
        return ByteBuffer.wrap(record).putInt(subpartition).array();
    }
}
