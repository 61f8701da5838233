package io.spillway.flink;

import io.spillway.flink.FreedPartitions.Report;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells one job's scheduler of all partitions that consumption has freed, when a producer reruns.
 *
 * <p>On its own, the scheduler learns of one missing partition per failure, so a late reader of 50
 * producers would cost 50 restarts. After a sweep, the next failure reruns all that is needed.
 */
final class FreedPartitionSweep {
    private static final Logger LOG = LoggerFactory.getLogger(FreedPartitionSweep.class);

    /** Flink cannot tell when all TaskManagers have answered, so each sweep takes this long. */
    private static final Duration WAIT_FOR_REPORTS = Duration.ofSeconds(1);

    private final JobShuffleContext job;
    private final Set<ResultPartitionID> swept = new HashSet<>();

    /** Reruns that an earlier sweep has prepared for, and that need no other. */
    private final Set<IntermediateResultPartitionID> expectedReruns = new HashSet<>();

    private final Set<IntermediateDataSetID> rerunResults = new HashSet<>();
    private @Nullable CompletableFuture<Void> running;

    FreedPartitionSweep(JobShuffleContext job) {
        this.job = job;
    }

    /** Completes, never exceptionally, when the rerun can start without hiding freed siblings. */
    CompletableFuture<Void> beforeRerunOf(IntermediateResultPartitionID partition) {
        CompletableFuture<Void> sweep = new CompletableFuture<>();
        synchronized (this) {
            if (expectedReruns.remove(partition)) {
                return CompletableFuture.completedFuture(null);
            }
            rerunResults.add(partition.getIntermediateDataSetID());
            if (running != null) {
                return running;
            }
            running = sweep;
        }
        return CompletableFuture.completedFuture(null)
                .thenCompose(start -> askTaskManagers())
                .thenCompose(reports -> job.stopTrackingAndReleasePartitions(selectFreed(reports)))
                .<Void>handle(
                        (done, failure) -> {
                            end(sweep, failure);
                            return null;
                        });
    }

    private CompletableFuture<Collection<PartitionWithMetrics>> askTaskManagers() {
        job.notifyPartitionRecoveryStarted();
        // An id that nobody has keeps the JobMaster listening for the whole time. It releases all
        // partitions of a TaskManager that answers after it has stopped, so it is made to go on.
        return job.getPartitionWithMetrics(WAIT_FOR_REPORTS, Set.of(new ResultPartitionID()))
                .whenComplete((reports, failure) -> job.notifyPartitionRecoveryStarted());
    }

    /**
     * Only a positive report counts, so a slow TaskManager loses nothing. A partly freed partition
     * still serves its other readers, unless the rerun restarts those anyway.
     */
    private synchronized List<ResultPartitionID> selectFreed(
            Collection<PartitionWithMetrics> reports) {
        List<ResultPartitionID> freed = new ArrayList<>();
        for (PartitionWithMetrics report : reports) {
            ResultPartitionID id = report.getPartition().getResultPartitionID();
            boolean isLost =
                    Report.CONSUMED.equals(report.getPartitionMetrics())
                            || (Report.PARTLY_FREED.equals(report.getPartitionMetrics())
                                    && rerunResults.contains(
                                            id.getPartitionId().getIntermediateDataSetID()));
            if (isLost && swept.add(id)) {
                freed.add(id);
                expectedReruns.add(id.getPartitionId());
            }
        }
        LOG.info(
                "Job {} reruns a producer. {} partitions have been freed by consumption.",
                job.getJobId(),
                freed.size());
        return freed;
    }

    private void end(CompletableFuture<Void> sweep, @Nullable Throwable failure) {
        if (failure != null) {
            LOG.warn(
                    "Cannot learn which partitions of job {} were freed. It may restart more often.",
                    job.getJobId(),
                    failure);
        }
        synchronized (this) {
            running = null;
            rerunResults.clear();
        }
        sweep.complete(null);
    }
}
