package io.spillway.bench.spi;

import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.Output;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;

/** A pool's records dealt out to writers and subpartitions, and what each gate must receive. */
public final class Workload {
    /** The records of a batch go out in one call, which the JIT compiles as a whole method. */
    private static final int BATCH_RECORDS = 1024;

    private final RecordPool pool;
    private final int subpartitions;
    private final int writers;
    private final int records;
    private final char[] targets;
    private final int[] firstByteOfWriter;
    private final RecordDigest[] expected;

    /** Takes the first {@code records} of the pool. */
    public Workload(RecordPool pool, int records, int subpartitions, int writers, int gates) {
        this.pool = pool;
        this.subpartitions = subpartitions;
        this.writers = writers;
        this.records = records;
        targets = new char[records];
        firstByteOfWriter = new int[writers + 1];
        expected = new RecordDigest[gates];
        Arrays.setAll(expected, gate -> new RecordDigest());

        RecordDigest[] digestOfSubpartition = new RecordDigest[subpartitions];
        for (int gate = 0; gate < gates; gate++) {
            Arrays.fill(digestOfSubpartition, firstOf(gate), firstOf(gate + 1), expected[gate]);
        }
        MemorySegment bytes = MemorySegmentFactory.wrap(pool.buffer().array());
        int position = 0;
        for (int writer = 0; writer < writers; writer++) {
            for (int record = firstRecordOf(writer); record < firstRecordOf(writer + 1); record++) {
                int target = pool.subpartitionOf(record, subpartitions);
                int length = bytes.getIntBigEndian(position);
                targets[record] = (char) target;
                digestOfSubpartition[target].accept(bytes, position + Integer.BYTES, length);
                position += Integer.BYTES + length;
            }
            firstByteOfWriter[writer + 1] = position;
        }
    }

    int records() {
        return records;
    }

    public long bytes() {
        return firstByteOfWriter[writers];
    }

    /** Emits one writer's share, and finishes the output. */
    public void write(int writer, Output output) throws IOException {
        ByteBuffer buffer = pool.buffer().limit(firstByteOfWriter[writer]);
        int end = firstRecordOf(writer + 1);
        for (int first = firstRecordOf(writer); first < end; first += BATCH_RECORDS) {
            emit(buffer, first, Math.min(end, first + BATCH_RECORDS), output.partition());
        }
        output.finish();
    }

    GateSpec gateSpec(int gate, List<Output> outputs) {
        return new GateSpec(outputs, firstOf(gate), firstOf(gate + 1) - 1);
    }

    /** Reads a gate to its end, and fails unless it gave exactly its own records. */
    public void readAndCheck(int gate, InputGate input) throws IOException, InterruptedException {
        RecordDigest received = new RecordDigest();
        new GateReader(input, channel -> received, (channel, event) -> {}).readAll();
        if (received.value() != expected[gate].value()) {
            throw new IllegalStateException("Gate " + gate + " did not read what was written");
        }
    }

    /** The buffer's limit marks the start of the next record, before and after the call. */
    private void emit(ByteBuffer buffer, int first, int end, ResultPartitionWriter partition)
            throws IOException {
        for (int record = first; record < end; record++) {
            int start = buffer.limit();
            int length = buffer.limit(start + Integer.BYTES).getInt(start);
            buffer.limit(start + Integer.BYTES + length).position(start);
            partition.emitRecord(buffer, targets[record]);
        }
    }

    private int firstOf(int gate) {
        return gate * subpartitions / expected.length;
    }

    private int firstRecordOf(int writer) {
        return (int) ((long) writer * records / writers);
    }
}
