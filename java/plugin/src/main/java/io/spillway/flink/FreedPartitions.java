package io.spillway.flink;

import io.spillway.PartitionState;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.ShuffleMetrics;

/**
 * Knows which of a TaskManager's partitions have freed data that the scheduler still counts on. The
 * JobManager learns of them through the one report that Flink lets it ask for: partition metrics.
 */
final class FreedPartitions {
    /** Takes the place of a partition's metrics. */
    enum Report implements ShuffleMetrics {
        PARTLY_FREED,
        CONSUMED;

        @Override
        public ResultPartitionBytes getPartitionBytes() {
            return new ResultPartitionBytes(new long[0]);
        }
    }

    private final Map<ResultPartitionID, Supplier<PartitionState>> states =
            new ConcurrentHashMap<>();

    void watch(ResultPartitionID partition, Supplier<PartitionState> state) {
        states.put(partition, state);
    }

    /** Lets go of the partition, and remembers its fate until the scheduler releases it too. */
    void markConsumed(ResultPartitionID partition) {
        states.replace(partition, () -> PartitionState.CONSUMED);
    }

    void forget(ResultPartitionID partition) {
        states.remove(partition);
    }

    /** Empty for a partition that is whole, or unknown. */
    Optional<ShuffleMetrics> reportOn(ResultPartitionID partition) {
        PartitionState state = states.getOrDefault(partition, () -> PartitionState.RELEASED).get();
        if (state == PartitionState.CONSUMED) {
            return Optional.of(Report.CONSUMED);
        }
        return state == PartitionState.PARTLY_FREED
                ? Optional.of(Report.PARTLY_FREED)
                : Optional.empty();
    }
}
