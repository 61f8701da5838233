package io.spillway.flink.master;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toSet;

import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Eraser;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.util.concurrent.FutureUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The copies that one JobMaster's tasks have written, and the lease on their folder. */
final class Run {
    private static final Logger LOG = LoggerFactory.getLogger(Run.class);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(2);

    final JobID job;
    final RemoteFolder folder;
    final RunKey key;
    final CopiedDescriptor.Terms terms;
    final Set<ResultPartitionID> partitions = ConcurrentHashMap.newKeySet();

    /** Deleting a folder's last child makes some object stores write the folder anew. */
    private final Set<CompletableFuture<?>> underWay = ConcurrentHashMap.newKeySet();

    /** Some stores still list their folders, which then need no second delete. */
    private final Set<ResultPartitionID> deleted = ConcurrentHashMap.newKeySet();

    private boolean hasEnded;

    /** Only renewals use this, and never two at once. */
    private boolean isFailing;

    Run(JobID job, RunKey key, CopiedDescriptor.Terms terms) {
        this.job = job;
        this.key = key;
        this.terms = terms;
        this.folder = terms.run;
    }

    /** Writes the lease now, and again after each period until the run ends. */
    synchronized void keepLease(Duration period, Executor threads) {
        if (!hasEnded) {
            var unused =
                    track(CompletableFuture.supplyAsync(() -> renew(period), threads))
                            .thenAccept(
                                    pause ->
                                            CompletableFuture.delayedExecutor(
                                                            pause.toMillis(),
                                                            TimeUnit.MILLISECONDS,
                                                            Runnable::run)
                                                    .execute(() -> keepLease(period, threads)));
        }
    }

    /** Returns the pause before the next renewal. */
    private Duration renew(Duration period) {
        try {
            // No copy is written before the lease, so none exists whose key job recovery lacks.
            key.store();
            Lease.write(folder, Instant.now(), period);
            isFailing = false;
            return period;
        } catch (IOException | RuntimeException | LinkageError failure) {
            if (!isFailing) {
                LOG.warn(
                        "Spillway cannot write the lease of {}: {}. The job goes on, and Spillway keeps trying.",
                        folder,
                        folder.explain(failure));
            }
            isFailing = true;
            return period.compareTo(RETRY_PAUSE) < 0 ? period : RETRY_PAUSE;
        }
    }

    @SuppressWarnings("CollectionUndefinedEquality") // Futures are equal by identity.
    private <T> CompletableFuture<T> track(CompletableFuture<T> work) {
        underWay.add(work);
        return work.whenComplete((result, failure) -> underWay.remove(work));
    }

    /** What this fails to delete goes with the whole run. */
    synchronized void delete(ResultPartitionID partition, Eraser eraser, Executor threads) {
        // Only its TaskManager knows whether a partition has overflowed, and deletes it.
        if (terms.isDurable && !hasEnded) {
            RemoteFolder copy = CopiedDescriptor.folderOf(folder, partition);
            // A job's end releases its partitions one by one, and the run may end while they wait.
            var unused =
                    track(
                            CompletableFuture.supplyAsync(this::hasEnded, threads)
                                    .thenCompose(
                                            hasEnded ->
                                                    hasEnded
                                                            ? completedFuture(false)
                                                            : eraser.deleteCopy(copy)
                                                                    .thenApply(
                                                                            isGone ->
                                                                                    deleted.add(
                                                                                            partition))));
        }
    }

    Set<String> deletedCopies() {
        return deleted.stream().map(CopiedDescriptor::folderNameOf).collect(toSet());
    }

    private synchronized boolean hasEnded() {
        return hasEnded;
    }

    /** Starts no more requests. What it returns completes when those under way have ended. */
    synchronized CompletableFuture<Void> end() {
        hasEnded = true;
        List<CompletableFuture<?>> all = new ArrayList<>(underWay);
        return FutureUtils.completeAll(all).exceptionally(failure -> null);
    }

    /** Asks the store, and says yes if that does not answer. */
    boolean mayHoldFinishedCopy() {
        try {
            for (ResultPartitionID partition : partitions) {
                RemoteFolder copy = CopiedDescriptor.folderOf(folder, partition);
                if (Summary.exists(copy)) {
                    return true;
                }
            }
            return false;
        } catch (IOException unknown) {
            return true;
        }
    }
}
