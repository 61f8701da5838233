package io.spillway.flink.release;

import io.spillway.PartitionState;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.runtime.shuffle.ShuffleMetrics;

/**
 * Knows which of a TaskManager's partitions have freed data that the scheduler still counts on. The
 * JobManager learns of them through the one report that Flink lets it ask for: partition metrics.
 */
@Internal
public final class FreedPartitions {
    /** Takes the place of a partition's metrics. */
    public enum Report implements ShuffleMetrics {
        FREED;

        public static boolean standsInFor(PartitionWithMetrics partition) {
            return partition.getPartitionMetrics() instanceof Report;
        }

        @Override
        public ResultPartitionBytes getPartitionBytes() {
            return new ResultPartitionBytes(new long[0]);
        }
    }

    private final Map<ResultPartitionID, Supplier<PartitionState>> states =
            new ConcurrentHashMap<>();

    /** For each result, the one partition that {@link #briefReportOn} tells of. */
    private final Map<String, ResultPartitionID> witnesses = new ConcurrentHashMap<>();

    public void watch(ResultPartitionID partition, Supplier<PartitionState> state) {
        states.put(partition, state);
    }

    /** Lets go of the partition, and remembers its fate until the scheduler releases it too. */
    public void markConsumed(ResultPartitionID partition) {
        states.replace(partition, () -> PartitionState.CONSUMED);
    }

    public void forget(ResultPartitionID partition) {
        if (states.remove(partition) != null) {
            witnesses.remove(resultOf(partition), partition);
        }
    }

    /** Empty for a partition that is whole, or unknown. */
    public Optional<ShuffleMetrics> reportOn(ResultPartitionID partition) {
        PartitionState state = states.getOrDefault(partition, () -> PartitionState.RELEASED).get();
        return state == PartitionState.CONSUMED || state == PartitionState.PARTLY_FREED
                ? Optional.of(Report.FREED)
                : Optional.empty();
    }

    /**
     * Tells of one freed partition of each result, which is all that a sweep needs. The JobMaster
     * keeps every report until the job ends, in a map that many at once can break.
     */
    public Optional<ShuffleMetrics> briefReportOn(ResultPartitionID partition) {
        return reportOn(partition).filter(report -> isWitness(partition));
    }

    private boolean isWitness(ResultPartitionID partition) {
        return witnesses.computeIfAbsent(resultOf(partition), none -> partition).equals(partition);
    }

    /** Two runs of one job have the same result ids. An attempt's text starts with its run's id. */
    private static String resultOf(ResultPartitionID partition) {
        return partition.getProducerId().toString().split("_", 2)[0]
                + partition.getPartitionId().getIntermediateDataSetID();
    }
}
