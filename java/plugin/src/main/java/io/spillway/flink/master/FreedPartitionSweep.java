package io.spillway.flink.master;

import io.spillway.flink.release.FreedPartitions.Report;
import io.spillway.flink.release.SelfRelease;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes one job's scheduler give up a whole result, when one of its producers reruns and
 * consumption has freed any of it.
 *
 * <p>On its own, the scheduler learns of one missing partition per failure, so a late reader of 50
 * producers would cost 50 restarts. After a sweep, the next failure reruns them all. Partitions
 * that are still whole go too, or the retries would free them in turn, and cost another round.
 */
final class FreedPartitionSweep {
    private static final Logger LOG = LoggerFactory.getLogger(FreedPartitionSweep.class);

    /** Flink cannot tell when all TaskManagers have answered, so each sweep takes this long. */
    private static final Duration WAIT_FOR_REPORTS = Duration.ofSeconds(1);

    /**
     * The JobMaster gathers reports from several threads in a plain map, which can break for good.
     * One rerun may then be an ordinary retry, but a second is taken for a late reader's.
     */
    private static final int MAX_BLIND_SWEEPS = 2;

    private final JobShuffleContext job;
    private final Map<IntermediateDataSetID, Result> results = new HashMap<>();
    private final Set<Result> inQuestion = new HashSet<>();
    private @Nullable CompletableFuture<Void> running;

    private static final class Result {
        final BitSet startedProducers = new BitSet();

        /** The partitions that may release themselves, and that the scheduler still counts on. */
        final Set<ResultPartitionID> firstAttempts = new HashSet<>();

        int blindSweeps;
    }

    FreedPartitionSweep(JobShuffleContext job) {
        this.job = job;
    }

    synchronized void add(ResultPartitionID partition) {
        Result result = results.computeIfAbsent(resultOf(partition), id -> new Result());
        result.startedProducers.set(partition.getPartitionId().getPartitionNumber());
        if (SelfRelease.isOfFirstAttempt(partition)) {
            result.firstAttempts.add(partition);
        }
    }

    synchronized void remove(ResultPartitionID partition) {
        Result result = results.get(resultOf(partition));
        if (result != null) {
            result.firstAttempts.remove(partition);
        }
    }

    /** Completes, never exceptionally, when the rerun can start without hiding freed siblings. */
    CompletableFuture<Void> beforeRerunOf(ResultPartitionID partition, int producers) {
        CompletableFuture<Void> sweep = new CompletableFuture<>();
        synchronized (this) {
            Result result = results.get(resultOf(partition));
            // Nothing is read before every producer has run.
            if (result == null
                    || result.firstAttempts.isEmpty()
                    || result.startedProducers.cardinality() < producers) {
                return CompletableFuture.completedFuture(null);
            }
            inQuestion.add(result);
            if (running != null) {
                return running;
            }
            running = sweep;
        }
        return CompletableFuture.completedFuture(null)
                .thenCompose(start -> askTaskManagers())
                .handle(this::selectLost)
                .thenCompose(job::stopTrackingAndReleasePartitions)
                .<Void>handle(
                        (done, failure) -> {
                            if (failure != null) {
                                LOG.warn("Job {} may restart more often.", job.getJobId(), failure);
                            }
                            sweep.complete(null);
                            return null;
                        });
    }

    private CompletableFuture<Collection<PartitionWithMetrics>> askTaskManagers() {
        job.notifyPartitionRecoveryStarted();
        // An id that nobody has keeps the JobMaster listening for the whole time. It releases what
        // a TaskManager reports after it has stopped, so it is made to go on.
        return job.getPartitionWithMetrics(WAIT_FOR_REPORTS, Set.of(new ResultPartitionID()))
                .whenComplete((reports, failure) -> job.notifyPartitionRecoveryStarted());
    }

    private synchronized List<ResultPartitionID> selectLost(
            @Nullable Collection<PartitionWithMetrics> reports, @Nullable Throwable failure) {
        running = null;
        if (reports == null) {
            LOG.warn("Cannot learn what job {} has freed by consumption.", job.getJobId(), failure);
        }
        List<ResultPartitionID> lost = new ArrayList<>();
        for (Result result : inQuestion) {
            boolean isLost =
                    reports == null
                            ? ++result.blindSweeps >= MAX_BLIND_SWEEPS
                            : reports.stream().anyMatch(report -> tellsOfLoss(report, result));
            if (isLost) {
                lost.addAll(result.firstAttempts);
                result.firstAttempts.clear();
            }
        }
        inQuestion.clear();
        LOG.info(
                "Job {} reruns a producer. Release by consumption costs it {} more partitions.",
                job.getJobId(),
                lost.size());
        return lost;
    }

    /** The JobMaster's map keeps old reports for ever, and a broken one may yield null. */
    private static boolean tellsOfLoss(@Nullable PartitionWithMetrics report, Result result) {
        return report != null
                && Report.standsInFor(report)
                && result.firstAttempts.contains(report.getPartition().getResultPartitionID());
    }

    private static IntermediateDataSetID resultOf(ResultPartitionID partition) {
        return partition.getPartitionId().getIntermediateDataSetID();
    }
}
