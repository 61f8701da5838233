package io.spillway.flink.produce;

import io.spillway.flink.backend.Backend;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.checkpoint.CheckpointException;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.partition.BufferAvailabilityListener;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionView;

/**
 * A partition whose every channel opens a stream, on which a gate may ask for any partition of this
 * TaskManager. Nothing is readable before the end, so it has nothing to flush, queue or checkpoint.
 */
abstract class StreamingPartition extends ResultPartition {
    final Backend backend;
    private final StreamServer server;

    StreamingPartition(
            String owner,
            int index,
            ResultPartitionID id,
            ResultPartitionType type,
            int subpartitions,
            int keyGroups,
            NettyShuffleEnvironment netty,
            Backend backend,
            StreamServer server) {
        super(
                owner,
                index,
                id,
                type,
                subpartitions,
                keyGroups,
                netty.getResultPartitionManager(),
                null,
                () -> NetworkWriteMemory.createPool(netty, subpartitions));
        this.backend = backend;
        this.server = server;
    }

    @Override
    public ResultSubpartitionView createSubpartitionView(
            ResultSubpartitionIndexSet range, BufferAvailabilityListener listener) {
        return server.open(backend, listener);
    }

    @Override
    protected ResultSubpartitionView createSubpartitionView(
            int index, BufferAvailabilityListener listener) {
        return server.open(backend, listener);
    }

    @Override
    public CompletableFuture<?> getAvailableFuture() {
        return AVAILABLE;
    }

    @Override
    public void flushAll() {}

    @Override
    public void flush(int subpartition) {}

    @Override
    public void alignedBarrierTimeout(long checkpointId) {}

    @Override
    public void abortCheckpoint(long checkpointId, CheckpointException cause) {}

    @Override
    public int getNumberOfQueuedBuffers() {
        return 0;
    }

    @Override
    public int getNumberOfQueuedBuffers(int subpartition) {
        return 0;
    }

    @Override
    public long getSizeOfQueuedBuffersUnsafe() {
        return 0;
    }
}
