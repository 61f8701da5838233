package io.spillway.flink.master;

import static java.util.stream.Collectors.toList;

import io.spillway.RemotePolicy;
import io.spillway.flink.config.Options;
import io.spillway.flink.internals.Callers;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.RemoteThreads;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.DefaultPartitionWithMetrics;
import org.apache.flink.runtime.shuffle.DefaultShuffleMetrics;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.LocalExecutionPartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives partitions their place in the remote folder, and deletes their copies, on its own threads.
 */
final class Copies implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Copies.class);
    private static final int THREADS = 16;
    private static final int CLOSING_SECONDS = 30;

    private final RemoteFolder root;
    private final boolean isDurable;
    private final boolean recoversJobs;
    private final Duration patience;
    private final ExecutorService threads = RemoteThreads.atMost(THREADS);

    /** By the name of their folder. */
    private final Map<String, Run> runs = new ConcurrentHashMap<>();

    private Copies(RemoteFolder root, boolean isDurable, Configuration configuration) {
        this.root = root;
        this.isDurable = isDurable;
        this.recoversJobs = configuration.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED);
        this.patience = configuration.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT);
    }

    /** Empty under hybrid shuffle, where no exchange is Spillway's. */
    static Optional<Copies> in(String folder, RemotePolicy policy, Configuration configuration) {
        if (SpillwayShuffleMaster.isHybrid(configuration)) {
            LOG.warn(
                    "Nothing is copied to {} under a hybrid shuffle mode.",
                    Options.REMOTE_DIR.key());
            return Optional.empty();
        }
        RemoteFolder root = RemoteFolder.checked(folder, configuration);
        boolean isDurable = policy == RemotePolicy.DURABLE;
        if (isDurable && !Callers.recognisesStartOfTracking()) {
            LOG.warn(
                    "On this build of Flink, the producers of a lost TaskManager run again in spite of their copies.");
        }
        LOG.info(
                "Spillway copies each blocking partition{} to {}.",
                isDurable ? "" : " that does not fit its disk",
                root);
        return Optional.of(new Copies(root, isDurable, configuration));
    }

    /** Notes a partition that may get a copy, and says where and when. */
    CopiedDescriptor.Terms add(JobID job, ResultPartitionID partition) {
        return track(job, partition).terms;
    }

    private Run track(JobID job, ResultPartitionID partition) {
        Run run = runOf(job, partition);
        run.partitions.add(partition);
        return run;
    }

    private Run runOf(JobID job, ResultPartitionID partition) {
        return runs.computeIfAbsent(
                CopiedDescriptor.runFolderOf(job, partition),
                name ->
                        new Run(
                                job,
                                new CopiedDescriptor.Terms(
                                        root.child(name), isDurable, recoversJobs)));
    }

    /** Adds the copies that no TaskManager has reported, since theirs is gone or has freed them. */
    CompletableFuture<Collection<PartitionWithMetrics>> recover(
            JobID job, Collection<PartitionWithMetrics> reported, Set<ResultPartitionID> expected) {
        Set<ResultPartitionID> unreported = new HashSet<>(expected);
        // First, so that losing the leadership now does not look like the job's end.
        expected.forEach(partition -> track(job, partition));
        for (PartitionWithMetrics report : reported) {
            ResultPartitionID partition = report.getPartition().getResultPartitionID();
            if (!unreported.remove(partition)) {
                // The scheduler never tracks it, and so never releases it.
                deleteLater(runOf(job, partition), partition);
            }
        }
        if (!isDurable) {
            unreported.forEach(this::delete);
            return CompletableFuture.completedFuture(reported);
        }
        Collection<PartitionWithMetrics> found = new ConcurrentLinkedQueue<>(reported);
        CompletableFuture<Void> reading = new CompletableFuture<>();
        AtomicInteger left = new AtomicInteger(unreported.size());
        AtomicInteger answers = new AtomicInteger();
        for (ResultPartitionID partition : unreported) {
            threads.execute(
                    () -> {
                        if (!reading.isDone()) {
                            readSummary(job, partition, answers).ifPresent(found::add);
                        }
                        if (left.decrementAndGet() == 0) {
                            reading.complete(null);
                        }
                    });
        }
        endWhenSilent(reading, answers, unreported.isEmpty() ? 0 : -1);
        return reading.thenApply(
                done -> {
                    List<PartitionWithMetrics> reusable = List.copyOf(found);
                    reusable.forEach(
                            report ->
                                    unreported.remove(
                                            report.getPartition().getResultPartitionID()));
                    unreported.forEach(this::delete);
                    return reusable;
                });
    }

    /** A store that is down must not keep a job in recovery for as long as all retries take. */
    private void endWhenSilent(CompletableFuture<Void> reading, AtomicInteger answers, int seen) {
        int now = answers.get();
        if (now == seen) {
            reading.complete(null);
        } else if (!reading.isDone()) {
            CompletableFuture.delayedExecutor(patience.toMillis(), TimeUnit.MILLISECONDS)
                    .execute(() -> endWhenSilent(reading, answers, now));
        }
    }

    private Optional<PartitionWithMetrics> readSummary(
            JobID job, ResultPartitionID id, AtomicInteger answers) {
        var terms =
                new CopiedDescriptor.Terms(
                        root.child(CopiedDescriptor.runFolderOf(job, id)), true, true);
        RemoteFolder folder = CopiedDescriptor.folderOf(terms.run, id);
        try {
            ResultPartitionBytes sizes =
                    folder.call("reuse", () -> {}, files -> Summary.read(files, folder));
            answers.incrementAndGet();
            var copy =
                    new CopiedDescriptor(
                            CopiedDescriptor.NO_TASK_MANAGER,
                            LocalExecutionPartitionConnectionInfo.INSTANCE,
                            id,
                            sizes.getSubpartitionBytes().length,
                            terms);
            return Optional.of(
                    new DefaultPartitionWithMetrics(copy, new DefaultShuffleMetrics(sizes)));
        } catch (IOException failure) {
            LOG.info("Spillway {}. Its producer runs again if it is needed.", failure.getMessage());
            return Optional.empty();
        }
    }

    void delete(ResultPartitionID partition) {
        for (Run run : runs.values()) {
            if (run.partitions.remove(partition)) {
                deleteLater(run, partition);
            }
        }
    }

    /**
     * The job has ended, and has released all that it knew of, or its JobMaster has lost the
     * leadership. Then job recovery may reuse what is left.
     */
    void endOf(JobID job) {
        List<Run> ended =
                runs.values().stream().filter(run -> run.job.equals(job)).collect(toList());
        runs.values().removeAll(ended);
        boolean isOver = !recoversJobs || ended.stream().allMatch(run -> run.partitions.isEmpty());
        if (isOver) {
            ended.forEach(Run::skipSingleDeletes);
        }
        later(
                () -> {
                    // Flink forgets a failed or cancelled attempt without releasing it.
                    if (isOver || ended.stream().noneMatch(Run::mayHoldFinishedCopy)) {
                        ended.forEach(Run::deleteAll);
                    }
                });
    }

    private void deleteLater(Run run, ResultPartitionID partition) {
        later(() -> run.delete(partition));
    }

    private void later(Runnable delete) {
        try {
            threads.execute(delete);
        } catch (RejectedExecutionException closed) {
            LOG.warn("Some copies stay in {}, since the JobManager is stopping.", root);
        }
    }

    /** The process of an application cluster ends with its job, so this waits for the deletes. */
    @Override
    public void close() {
        threads.shutdown();
        try {
            if (!threads.awaitTermination(CLOSING_SECONDS, TimeUnit.SECONDS)) {
                LOG.warn("Some copies stay in {}, since deleting them took too long.", root);
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        } finally {
            threads.shutdownNow();
        }
    }
}
