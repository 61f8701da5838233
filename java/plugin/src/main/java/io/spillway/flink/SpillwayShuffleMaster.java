package io.spillway.flink;

import static java.util.stream.Collectors.toList;

import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.runtime.shuffle.ProducerDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;

/** Flink's own master, plus what the policies that release by consumption need from it. */
@SuppressWarnings("try") // Flink declares what close() throws.
final class SpillwayShuffleMaster extends NettyShuffleMaster {
    private final Map<JobID, FreedPartitionSweep> sweeps = new ConcurrentHashMap<>();

    private SpillwayShuffleMaster(ShuffleMasterContext context) {
        super(context);
    }

    static ShuffleMaster<NettyShuffleDescriptor> create(ShuffleMasterContext context) {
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
        boolean isRerun = producer.getProducerExecutionId().getAttemptNumber() > 0;
        if (sweep == null
                || !isRerun
                || partition.getPartitionType() != ResultPartitionType.BLOCKING) {
            return registered;
        }
        return sweep.beforeRerunOf(partition.getPartitionId()).thenCompose(done -> registered);
    }

    /** Job recovery must not reuse a partition that has freed any of its data. */
    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            JobID job, Duration timeout, Set<ResultPartitionID> expected) {
        return super.getPartitionWithMetrics(job, timeout, expected)
                .thenApply(
                        found ->
                                found.stream()
                                        .filter(SpillwayShuffleMaster::isWhole)
                                        .collect(toList()));
    }

    private static boolean isWhole(PartitionWithMetrics partition) {
        return !(partition.getPartitionMetrics() instanceof FreedPartitions.Report);
    }
}
