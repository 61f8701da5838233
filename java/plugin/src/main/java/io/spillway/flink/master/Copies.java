package io.spillway.flink.master;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toList;

import io.spillway.RemotePolicy;
import io.spillway.flink.config.Options;
import io.spillway.flink.internals.Callers;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Eraser;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.RemoteThreads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.concurrent.ExponentialBackoffRetryStrategy;
import org.apache.flink.util.concurrent.FutureUtils;
import org.apache.flink.util.concurrent.ScheduledExecutorServiceAdapter;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives partitions their place in the remote folder, and deletes runs, on its own threads. */
final class Copies implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Copies.class);
    private static final int LEASE_THREADS = 4;

    /** A run that cannot be deleted is tried about once a minute, until its lease has run out. */
    private static final ExponentialBackoffRetryStrategy UNTIL_EXPIRY =
            new ExponentialBackoffRetryStrategy(
                    (int) Lease.EXPIRY.toMinutes(), Duration.ofSeconds(1), Duration.ofMinutes(1));

    /** A JobManager that stops waits for its deletes, unless the store is silent for this long. */
    private static final int CLOSING_SECONDS = 10;

    private final RemoteFolder root;
    private final boolean isDurable;
    private final boolean recoversJobs;
    private final Configuration configuration;
    private final Duration hostTimeout;

    private final ExecutorService threads = RemoteThreads.atMost(Eraser.THREADS);
    private final Eraser eraser = new Eraser(threads);

    /** Apart from the others, so that no backlog of deletes holds up a job's first copy. */
    private final ExecutorService leaseThreads = RemoteThreads.atMost(LEASE_THREADS);

    /** One thread looks for dead runs, and the other starts retries. */
    private final ScheduledExecutorService timers = RemoteThreads.timers(2);

    /** By the name of their folder. */
    private final Map<String, Run> runs = new ConcurrentHashMap<>();

    private final Set<CompletableFuture<?>> endings = ConcurrentHashMap.newKeySet();

    private Copies(RemoteFolder root, boolean isDurable, Configuration configuration) {
        this.root = root;
        this.isDurable = isDurable;
        this.configuration = configuration.clone();
        this.recoversJobs = configuration.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED);
        this.hostTimeout = configuration.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT);
        var unused = timers.scheduleWithFixedDelay(this::deleteDeadRuns, 0, 1, TimeUnit.HOURS);
    }

    /** Empty under hybrid shuffle, where no exchange is Spillway's. */
    static Optional<Copies> in(String folder, RemotePolicy policy, Configuration configuration) {
        if (SpillwayShuffleMaster.isHybrid(configuration)) {
            LOG.warn(
                    "Nothing is copied to {} under a hybrid shuffle mode.",
                    Options.REMOTE_DIR.key());
            return Optional.empty();
        }
        RemoteFolder root = RemoteFolder.atStartUp(folder);
        boolean isDurable = policy == RemotePolicy.DURABLE;
        LOG.info(
                "Spillway copies each blocking partition{} to {}, {}.",
                isDurable ? "" : " that does not fit its disk",
                root,
                configuration.get(Options.REMOTE_ENCRYPTION) ? "encrypted" : "not encrypted");
        if (isDurable && !Callers.recognisesStartOfTracking()) {
            LOG.warn(
                    "On this build of Flink, the producers of a lost TaskManager run again in spite of their copies.");
        }
        return Optional.of(new Copies(root, isDurable, configuration));
    }

    /** Notes a partition that may get a copy, and says where and when. */
    CopiedDescriptor.Terms add(JobID job, ResultPartitionID partition) {
        Run run = runOf(job, partition, true);
        run.partitions.add(partition);
        return run.terms;
    }

    /** A run that is not new is that of an earlier JobMaster. */
    private Run runOf(JobID job, ResultPartitionID partition, boolean isNew) {
        return runs.computeIfAbsent(
                CopiedDescriptor.runFolderOf(job, partition),
                name -> {
                    RunKey key = new RunKey(name, isNew, configuration);
                    Run run =
                            new Run(
                                    job,
                                    key,
                                    new CopiedDescriptor.Terms(
                                            root.child(name), isDurable, recoversJobs, key.drawn));
                    run.keepLease(hostTimeout, leaseThreads);
                    return run;
                });
    }

    /** Adds the copies that no TaskManager has reported, since theirs is gone or has freed them. */
    CompletableFuture<Collection<PartitionWithMetrics>> recover(
            JobID job, Collection<PartitionWithMetrics> reported, Set<ResultPartitionID> expected) {
        Map<ResultPartitionID, Run> unreported = new HashMap<>();
        expected.forEach(partition -> unreported.put(partition, runOf(job, partition, false)));
        // First, so that losing the leadership now does not look like the job's end.
        unreported.forEach((partition, run) -> run.partitions.add(partition));
        for (PartitionWithMetrics report : reported) {
            ResultPartitionID partition = report.getPartition().getResultPartitionID();
            if (unreported.remove(partition) == null) {
                // The scheduler never tracks it, and so never releases it.
                runOf(job, partition, false).delete(partition, eraser, threads);
            }
        }
        return Recovery.find(isDurable ? unreported : Map.of(), hostTimeout, threads)
                .thenApply(
                        found -> {
                            found.forEach(
                                    copy ->
                                            unreported.remove(
                                                    copy.getPartition().getResultPartitionID()));
                            unreported.keySet().forEach(this::delete);
                            List<PartitionWithMetrics> all = new ArrayList<>(reported);
                            all.addAll(found);
                            return all;
                        });
    }

    void delete(ResultPartitionID partition) {
        for (Run run : runs.values()) {
            if (run.partitions.remove(partition)) {
                run.delete(partition, eraser, threads);
            }
        }
    }

    /**
     * The job has ended, and has released all that it knew of, or its JobMaster has lost the
     * leadership. Then job recovery may reuse what is left.
     */
    @SuppressWarnings("CollectionUndefinedEquality") // Futures are equal by identity.
    void endOf(JobID job) {
        List<Run> ended =
                runs.values().stream().filter(run -> run.job.equals(job)).collect(toList());
        runs.values().removeAll(ended);
        var quiet = FutureUtils.completeAll(ended.stream().map(Run::end).collect(toList()));
        if (ended.isEmpty() || threads.isShutdown()) {
            return;
        }
        CompletableFuture<Void> ending =
                quiet.thenComposeAsync(
                        done -> {
                            // Flink forgets a failed or cancelled attempt without releasing it.
                            boolean isKept =
                                    recoversJobs
                                            && ended.stream().anyMatch(Run::mayHoldFinishedCopy);
                            return isKept
                                    ? completedFuture(null)
                                    : FutureUtils.completeAll(
                                            ended.stream().map(this::deleteAll).collect(toList()));
                        },
                        threads);
        endings.add(ending);
        var unused = ending.whenComplete((done, failure) -> endings.remove(ending));
    }

    private CompletableFuture<Boolean> deleteAll(Run run) {
        return FutureUtils.retryWithDelay(
                () ->
                        eraser.deleteRun(run.folder, run.deletedCopies())
                                .thenCompose(
                                        gone -> FutureUtils.supplyAsync(run.key::delete, threads))
                                .whenComplete((gone, failure) -> warnOf(failure)),
                UNTIL_EXPIRY,
                new ScheduledExecutorServiceAdapter(timers));
    }

    private void deleteDeadRuns() {
        try {
            for (String name : Eraser.runsIn(root)) {
                RemoteFolder run = root.child(name);
                if (!runs.containsKey(name)
                        && Lease.read(run)
                                .filter(lease -> lease.isOlderThan(Lease.EXPIRY))
                                .isPresent()) {
                    LOG.info("Spillway deletes {}, whose lease has run out.", run);
                    eraser.deleteRun(run).get();
                }
            }
        } catch (IOException | ExecutionException failure) {
            warnOf(ExceptionUtils.stripExecutionException(failure));
        } catch (InterruptedException stopping) {
            Thread.currentThread().interrupt();
        }
    }

    private void warnOf(@Nullable Throwable failure) {
        if (failure != null && !threads.isShutdown()) {
            LOG.warn(
                    "Spillway {}. It tries again later.",
                    ExceptionUtils.stripCompletionException(failure).getMessage());
        }
    }

    /** The process of an application cluster ends with its job, so this waits for the deletes. */
    @Override
    public void close() {
        runs.values().stream()
                .map(run -> run.job)
                .distinct()
                .collect(toList())
                .forEach(this::endOf);
        CompletableFuture<Void> all = FutureUtils.completeAll(List.copyOf(endings));
        try {
            for (long seen = -1; !all.isDone() && seen != eraser.progress(); ) {
                seen = eraser.progress();
                awaitBriefly(all);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
        if (!all.isDone()) {
            LOG.warn(
                    "Some copies stay in {}, since the store does not delete them. A JobManager on that folder deletes them"
                            + " after a day, and Spillway's command clean does so sooner.",
                    root);
        }
        List.of(threads, leaseThreads, timers).forEach(ExecutorService::shutdownNow);
    }

    private static void awaitBriefly(CompletableFuture<Void> deletes) throws InterruptedException {
        try {
            deletes.get(CLOSING_SECONDS, TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException unfinished) {
            LOG.info("Spillway is still deleting copies.");
        }
    }
}
