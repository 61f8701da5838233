package io.spillway.flink.release;

import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;

/** Which partitions may be released by consumption, so that late readers cost few restarts. */
@Internal
public final class SelfRelease {
    private SelfRelease() {}

    /** For the TaskManager. */
    public static boolean covers(ResultPartitionDeploymentDescriptor partition) {
        // This text is all that it learns of the pattern. Should it change, data is only kept
        // longer.
        boolean isAllToAll = partition.toString().contains("is all-to-all distribution: true");
        return isOfFirstAttempt(partition.getShuffleDescriptor().getResultPartitionID())
                && coversResult(
                        partition.getPartitionType(),
                        partition.isBroadcast(),
                        isAllToAll,
                        partition.getTotalNumberOfPartitions());
    }

    /** For the JobManager. */
    public static boolean coversResultOf(PartitionDescriptor partition) {
        return coversResult(
                partition.getPartitionType(),
                partition.isBroadcast(),
                partition.isAllToAllDistribution(),
                partition.getTotalNumberOfPartitions());
    }

    /** A rerun keeps its data, so that late readers cannot make a job go round for ever. */
    public static boolean isOfFirstAttempt(ResultPartitionID partition) {
        return partition.getProducerId().getAttemptNumber() == 0;
    }

    /**
     * Broadcast and cached results have many readers. And Flink restarts the parts of a pointwise
     * exchange one by one, so a second consumer there would cost a restart for each producer.
     */
    private static boolean coversResult(
            ResultPartitionType type, boolean isBroadcast, boolean isAllToAll, int producers) {
        return type == ResultPartitionType.BLOCKING
                && !isBroadcast
                && (isAllToAll || producers == 1);
    }
}
