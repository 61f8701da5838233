package io.spillway.testkit.spi;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** A producer's result partition, and the descriptor by which consumers find it. */
public record Output(ResultPartition partition, ShuffleDescriptor descriptor) {
    public ResultPartitionID id() {
        return partition.getPartitionId();
    }

    /** Writes one record behind its length, as Flink's {@code RecordWriter} does. */
    public void emit(byte[] record, int subpartition) throws IOException {
        partition.emitRecord(withLength(record), subpartition);
    }

    public void broadcast(byte[] record) throws IOException {
        partition.broadcastRecord(withLength(record));
    }

    /** Ends the output as a task that succeeds does. */
    public void finish() throws IOException {
        partition.notifyEndOfData(StopMode.DRAIN);
        partition.finish();
        partition.close();
    }

    /** Makes the call in which the scheduler's release ends, and returns when that call has. */
    public void release() {
        partition.getPartitionManager().releasePartition(id(), null);
    }

    private static ByteBuffer withLength(byte[] record) {
        ByteBuffer buffer = ByteBuffer.allocate(Integer.BYTES + record.length);
        return buffer.putInt(record.length).put(record).flip();
    }
}
