package io.spillway.flink.master;

import static java.util.function.Predicate.not;
import static java.util.stream.Collectors.toList;

import io.spillway.flink.release.FreedPartitions.Report;
import io.spillway.flink.release.SelfRelease;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.runtime.shuffle.ProducerDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;

/** Flink's own master, plus what the policies that release by consumption need from it. */
@SuppressWarnings("try") // Flink declares what close() throws.
@Internal
public final class SpillwayShuffleMaster extends NettyShuffleMaster {
    private final Map<JobID, FreedPartitionSweep> sweeps = new ConcurrentHashMap<>();

    private SpillwayShuffleMaster(ShuffleMasterContext context) {
        super(context);
    }

    public static ShuffleMaster<NettyShuffleDescriptor> create(ShuffleMasterContext context) {
        return new SpillwayShuffleMaster(context);
    }

    @Override
    public void registerJob(JobShuffleContext context) {
        super.registerJob(context);
        sweeps.put(context.getJobId(), new FreedPartitionSweep(context));
    }

    @Override
    public void unregisterJob(JobID job) {
        sweeps.remove(job);
        super.unregisterJob(job);
    }

    @Override
    public CompletableFuture<NettyShuffleDescriptor> registerPartitionWithProducer(
            JobID job, PartitionDescriptor partition, ProducerDescriptor producer) {
        CompletableFuture<NettyShuffleDescriptor> registered =
                super.registerPartitionWithProducer(job, partition, producer);
        FreedPartitionSweep sweep = sweeps.get(job);
        if (sweep == null || !SelfRelease.coversResultOf(partition)) {
            return registered;
        }
        ResultPartitionID id =
                new ResultPartitionID(
                        partition.getPartitionId(), producer.getProducerExecutionId());
        sweep.add(id);
        return SelfRelease.isOfFirstAttempt(id)
                ? registered
                : sweep.beforeRerunOf(id, partition.getTotalNumberOfPartitions())
                        .thenCompose(done -> registered);
    }

    @Override
    public void releasePartitionExternally(ShuffleDescriptor partition) {
        // Flink does not say whose it is.
        sweeps.values().forEach(sweep -> sweep.remove(partition.getResultPartitionID()));
        super.releasePartitionExternally(partition);
    }

    /** Job recovery must not reuse a partition that has freed any of its data. */
    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            JobID job, Duration timeout, Set<ResultPartitionID> expected) {
        return super.getPartitionWithMetrics(job, timeout, expected)
                .thenApply(found -> recover(job, found, expected));
    }

    private Collection<PartitionWithMetrics> recover(
            JobID job, Collection<PartitionWithMetrics> found, Set<ResultPartitionID> expected) {
        List<PartitionWithMetrics> whole =
                found.stream().filter(not(Report::standsInFor)).collect(toList());
        // These are never registered again, and can still release themselves.
        FreedPartitionSweep sweep = sweeps.get(job);
        if (sweep != null) {
            whole.stream()
                    .map(partition -> partition.getPartition().getResultPartitionID())
                    .filter(expected::contains)
                    .forEach(sweep::add);
        }
        return whole;
    }
}
