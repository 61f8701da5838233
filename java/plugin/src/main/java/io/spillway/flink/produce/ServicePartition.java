package io.spillway.flink.produce;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.wire.Protocol;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;

/**
 * A partition without data, which is there for as long as its TaskManager. A gate that opens its
 * stream here learns at once what is missing, where Flink would wait for a partition to appear.
 */
@Internal
public final class ServicePartition extends StreamingPartition {
    public ServicePartition(NettyShuffleEnvironment netty, Backend backend, StreamServer server) {
        super(
                "Spillway",
                0,
                Protocol.SERVICE,
                ResultPartitionType.BLOCKING,
                1,
                1,
                netty,
                backend,
                server);
    }

    /** Unlike Flink's own set-up, this takes no network memory. */
    @Override
    public void setup() throws IOException {
        partitionManager.registerResultPartition(this);
    }

    @Override
    protected void setupInternal() {}

    @Override
    protected void releaseInternal() {}

    @Override
    public void emitRecord(ByteBuffer record, int subpartition) {
        throw holdsNoData();
    }

    @Override
    public void broadcastRecord(ByteBuffer record) {
        throw holdsNoData();
    }

    @Override
    public void broadcastEvent(AbstractEvent event, boolean isPriorityEvent) {
        throw holdsNoData();
    }

    private UnsupportedOperationException holdsNoData() {
        return new UnsupportedOperationException(this + " holds no data.");
    }
}
