package io.spillway.flink.master;

import io.spillway.ReleasePolicy;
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

/** Flink's own master, which also keeps each job's {@link JobPartitions}. */
@Internal
@SuppressWarnings("try") // Flink declares what close() throws.
public final class SpillwayShuffleMaster extends NettyShuffleMaster {
    private final Map<JobID, JobPartitions> jobs = new ConcurrentHashMap<>();
    private final boolean freesEarly;

    public SpillwayShuffleMaster(ShuffleMasterContext context) {
        super(context);
        Settings settings = new Settings(context.getConfiguration());
        freesEarly = settings.releasePolicy != ReleasePolicy.SCHEDULER;
    }

    @Override
    public void registerJob(JobShuffleContext context) {
        super.registerJob(context);
        forget(context.getJobId());
        JobPartitions partitions = new JobPartitions(context);
        jobs.put(context.getJobId(), partitions);
        MissingInputsException.addListener(partitions);
    }

    @Override
    public void unregisterJob(JobID job) {
        forget(job);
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
        if (partition.getPartitionType() == ResultPartitionType.BLOCKING) {
            track(
                    job,
                    new ResultPartitionID(
                            partition.getPartitionId(), producer.getProducerExecutionId()),
                    SelfRelease.coversResultOf(partition));
        }
        return super.registerPartitionWithProducer(job, partition, producer);
    }

    /** What job recovery reuses is never registered again, and can still release itself. */
    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            JobID job, Duration timeout, Set<ResultPartitionID> expected) {
        return super.getPartitionWithMetrics(job, timeout, expected)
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
            partitions.add(
                    partition, freesEarly && isCovered && SelfRelease.isOfFirstAttempt(partition));
        }
    }

    @Override
    public void releasePartitionExternally(ShuffleDescriptor partition) {
        // Flink does not say whose it is.
        jobs.values().forEach(job -> job.remove(partition.getResultPartitionID()));
        super.releasePartitionExternally(partition);
    }

    @Override
    public void close() throws Exception {
        jobs.keySet().forEach(this::forget);
        super.close();
    }
}
