package io.spillway.flink.master;

import io.spillway.RemotePolicy;
import io.spillway.flink.config.Options;
import io.spillway.flink.config.Settings;
import io.spillway.flink.release.SelfRelease;
import io.spillway.flink.wire.MissingInputsException;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.runtime.shuffle.ProducerDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.jspecify.annotations.Nullable;

/**
 * Flink's own master, which also keeps each job's {@link JobPartitions}, and the {@link Copies}.
 */
@Internal
@SuppressWarnings("try") // Flink declares what close() throws.
public final class SpillwayShuffleMaster extends NettyShuffleMaster {
    private final Map<JobID, JobPartitions> jobs = new ConcurrentHashMap<>();
    private final @Nullable Copies copies;

    public SpillwayShuffleMaster(ShuffleMasterContext context) {
        super(context);
        Settings settings = new Settings(context.getConfiguration());
        RemotePolicy policy = settings.remotePolicy.orElse(Options.REMOTE_POLICY.defaultValue());
        copies =
                settings.remoteDir
                        .flatMap(dir -> Copies.in(dir, policy, context.getConfiguration()))
                        .orElse(null);
    }

    @Override
    public void registerJob(JobShuffleContext context) {
        super.registerJob(context);
        forget(context.getJobId());
        JobPartitions partitions = new JobPartitions(context, this::deleteCopy);
        jobs.put(context.getJobId(), partitions);
        MissingInputsException.addListener(partitions);
    }

    @Override
    public void unregisterJob(JobID job) {
        forget(job);
        if (copies != null) {
            copies.endOf(job);
        }
        super.unregisterJob(job);
    }

    private void forget(JobID job) {
        JobPartitions partitions = jobs.remove(job);
        if (partitions != null) {
            MissingInputsException.removeListener(partitions);
        }
    }

    @Override
    public CompletableFuture<NettyShuffleDescriptor> registerPartitionWithProducer(
            JobID job, PartitionDescriptor partition, ProducerDescriptor producer) {
        CompletableFuture<NettyShuffleDescriptor> registered =
                super.registerPartitionWithProducer(job, partition, producer);
        // A cached result outlives its job, and stays with its TaskManager.
        if (partition.getPartitionType() != ResultPartitionType.BLOCKING) {
            return registered;
        }
        ResultPartitionID id =
                new ResultPartitionID(
                        partition.getPartitionId(), producer.getProducerExecutionId());
        track(job, id, SelfRelease.coversResultOf(partition));
        Copies remote = copies;
        return remote == null
                ? registered
                : registered.thenApply(
                        plain ->
                                remote.add(
                                        job,
                                        plain,
                                        partition.getNumberOfSubpartitions(),
                                        producer));
    }

    /** What job recovery reuses is never registered again, and can still release itself. */
    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            JobID job, Duration timeout, Set<ResultPartitionID> expected) {
        Copies remote = copies;
        return super.getPartitionWithMetrics(job, timeout, expected)
                .thenCompose(
                        found ->
                                remote == null
                                        ? CompletableFuture.completedFuture(found)
                                        : remote.recover(job, found, expected))
                .thenApply(
                        found -> {
                            found.stream()
                                    .map(report -> report.getPartition().getResultPartitionID())
                                    .filter(expected::contains)
                                    .forEach(partition -> track(job, partition, true));
                            return found;
                        });
    }

    private void track(JobID job, ResultPartitionID partition, boolean isCovered) {
        JobPartitions partitions = jobs.get(job);
        if (partitions != null) {
            // Only its tasks see a job's policy, so their report says whether one is in force.
            partitions.add(partition, isCovered && SelfRelease.isOfFirstAttempt(partition));
        }
    }

    @Override
    public void releasePartitionExternally(ShuffleDescriptor partition) {
        // Flink does not say whose it is.
        jobs.values().forEach(job -> job.remove(partition.getResultPartitionID()));
        deleteCopy(partition.getResultPartitionID());
        super.releasePartitionExternally(partition);
    }

    private void deleteCopy(ResultPartitionID partition) {
        if (copies != null) {
            copies.delete(partition);
        }
    }

    @Override
    public void close() throws Exception {
        jobs.keySet().forEach(this::forget);
        if (copies != null) {
            copies.close();
        }
        super.close();
    }
}
