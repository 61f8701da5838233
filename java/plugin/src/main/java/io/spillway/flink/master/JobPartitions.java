package io.spillway.flink.master;

import io.spillway.flink.wire.MissingInputsException;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The blocking partitions that one job's scheduler counts on. When a gate reports some as missing,
 * this has the scheduler give them all up, so that one restart reruns their producers together.
 */
final class JobPartitions implements Consumer<MissingInputsException> {
    private static final Logger LOG = LoggerFactory.getLogger(JobPartitions.class);

    final JobRules rules;
    final Optional<JobRecord> record;

    private final JobShuffleContext job;
    private final Consumer<ResultPartitionID> onGivenUp;

    /** For each, whether it may release itself. */
    private final Map<ResultPartitionID, Boolean> tracked = new ConcurrentHashMap<>();

    JobPartitions(
            JobShuffleContext job,
            JobRules rules,
            Optional<JobRecord> record,
            Consumer<ResultPartitionID> onGivenUp) {
        this.rules = rules;
        this.record = record;
        this.onGivenUp = onGivenUp;
        this.job = job;
    }

    void add(ResultPartitionID partition, boolean mayReleaseItself) {
        tracked.put(partition, mayReleaseItself);
    }

    void remove(ResultPartitionID partition) {
        if (tracked.remove(partition) != null) {
            record.ifPresent(job -> job.onRelease(partition, tracked::containsKey));
        }
    }

    @Override
    public void accept(MissingInputsException report) {
        // Every job hears the report, and only the one whose thread this is has these partitions.
        Set<ResultPartitionID> lost = new HashSet<>(report.missing());
        lost.removeIf(partition -> !tracked.containsKey(partition));
        if (lost.isEmpty()) {
            return;
        }
        if (report.wereFreed() && lost.stream().anyMatch(this::mayReleaseItself)) {
            // Those that are still whole go too, or the retries would free them in turn.
            IntermediateDataSetID result = resultOf(report.missing().get(0));
            tracked.keySet().stream()
                    .filter(other -> mayReleaseItself(other) && resultOf(other).equals(result))
                    .forEach(lost::add);
        }
        lost.forEach(tracked::remove);
        lost.forEach(onGivenUp);
        LOG.info("Job {} gives up {} partitions that a task misses.", job.getJobId(), lost.size());
        var unused =
                job.stopTrackingAndReleasePartitions(lost)
                        .exceptionally(
                                failure -> {
                                    LOG.warn(
                                            "Job {} may restart more often.",
                                            job.getJobId(),
                                            failure);
                                    return null;
                                });
    }

    private boolean mayReleaseItself(ResultPartitionID partition) {
        return tracked.getOrDefault(partition, false);
    }

    private static IntermediateDataSetID resultOf(ResultPartitionID partition) {
        return partition.getPartitionId().getIntermediateDataSetID();
    }
}
