package io.spillway.flink.release;

import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** Which partitions may be released by consumption, so that late readers cost few restarts. */
@Internal
public final class SelfRelease {
    private SelfRelease() {}

    /** The JobMaster's decision, or else the default. */
    public static boolean covers(ResultPartitionDeploymentDescriptor partition) {
        ShuffleDescriptor where = partition.getShuffleDescriptor();
        return where instanceof SpillwayDescriptor
                ? ((SpillwayDescriptor) where).mayBeFreed()
                : coversByDefault(
                        where.getResultPartitionID(),
                        partition.getPartitionType(),
                        partition.isBroadcast());
    }

    /** Broadcast and cached results have many readers. */
    public static boolean coversByDefault(
            ResultPartitionID partition, ResultPartitionType type, boolean isBroadcast) {
        return type == ResultPartitionType.BLOCKING && !isBroadcast && isOfFirstAttempt(partition);
    }

    /** A rerun keeps its data, so that late readers cannot make a job go round for ever. */
    public static boolean isOfFirstAttempt(ResultPartitionID partition) {
        return partition.getProducerId().getAttemptNumber() == 0;
    }
}
