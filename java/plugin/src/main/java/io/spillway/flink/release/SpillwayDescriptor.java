package io.spillway.flink.release;

import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;

/**
 * Where a partition is, and what the JobMaster has decided for it. A partition with a plain
 * descriptor has no copy, and follows the defaults of {@link SelfRelease} and {@link Reruns}.
 */
@Internal
public class SpillwayDescriptor extends NettyShuffleDescriptor {
    private static final long serialVersionUID = 1L;

    private final ResourceID producer;

    private final PartitionConnectionInfo connection;

    private final boolean mayBeFreed;
    private final boolean isRerunSafe;

    public SpillwayDescriptor(
            ResourceID producer,
            PartitionConnectionInfo connection,
            ResultPartitionID partition,
            boolean mayBeFreed,
            boolean isRerunSafe) {
        super(producer, connection, partition);
        this.producer = producer;
        this.connection = connection;
        this.mayBeFreed = mayBeFreed;
        this.isRerunSafe = isRerunSafe;
    }

    /** Whether the job's release policy applies. Otherwise only the scheduler releases it. */
    public final boolean mayBeFreed() {
        return mayBeFreed;
    }

    /** Whether the JobMaster has made sure that it outlives a rerun of this job's producers. */
    public final boolean isRerunSafe() {
        return isRerunSafe;
    }

    /** Flink's channels take no subclass. */
    public final NettyShuffleDescriptor plain() {
        return new NettyShuffleDescriptor(producer, connection, getResultPartitionID());
    }
}
