package io.spillway.flink.master;

import io.spillway.RemotePolicy;
import io.spillway.flink.config.BadJobOptionException;
import io.spillway.flink.config.Options;
import io.spillway.flink.config.Settings;
import io.spillway.flink.observe.Warnings;
import io.spillway.flink.release.SelfRelease;
import io.spillway.flink.release.SpillwayDescriptor;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.wire.MissingInputsException;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.BatchShuffleMode;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.ConnectionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.LocalExecutionPartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.NetworkPartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.PartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.apache.flink.runtime.shuffle.ProducerDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.jspecify.annotations.Nullable;

/**
 * Flink's own master, which also decides by each job's {@link JobRules} what its tasks may do, and
 * keeps its {@link JobPartitions} and {@link Copies}.
 */
@Internal
@SuppressWarnings("try") // Flink declares what close() throws.
public final class SpillwayShuffleMaster extends NettyShuffleMaster {
    private final Map<JobID, JobPartitions> jobs = new ConcurrentHashMap<>();
    private final @Nullable Copies copies;
    private final Warnings warnings = new Warnings();
    private final Settings settings;
    private final JobRules defaultRules;
    private final boolean isHybrid;

    public SpillwayShuffleMaster(ShuffleMasterContext context) {
        super(context);
        settings = new Settings(context.getConfiguration());
        defaultRules = new JobRules(settings, warnings);
        isHybrid = isHybrid(context.getConfiguration());
        RemotePolicy policy = settings.remotePolicy.orElse(Options.REMOTE_POLICY.defaultValue());
        copies =
                settings.remoteDir
                        .flatMap(dir -> Copies.in(dir, policy, context.getConfiguration()))
                        .orElse(null);
    }

    /** Then no exchange is Spillway's. */
    static boolean isHybrid(Configuration configuration) {
        BatchShuffleMode mode = configuration.get(ExecutionOptions.BATCH_SHUFFLE_MODE);
        return mode == BatchShuffleMode.ALL_EXCHANGES_HYBRID_FULL
                || mode == BatchShuffleMode.ALL_EXCHANGES_HYBRID_SELECTIVE;
    }

    @Override
    public void registerJob(JobShuffleContext context) {
        super.registerJob(context);
        forget(context.getJobId());
        JobRules rules = JobRules.of(context, settings, warnings);
        Optional<JobRecord> record =
                isHybrid ? Optional.empty() : JobRecord.start(context, warnings);
        JobPartitions partitions = new JobPartitions(context, rules, record, this::deleteCopy);
        jobs.put(context.getJobId(), partitions);
        MissingInputsException.addListener(partitions);
    }

    @Override
    public void unregisterJob(JobID job) {
        Optional.ofNullable(jobs.get(job))
                .flatMap(ended -> ended.record)
                .ifPresent(JobRecord::logIfEnded);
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
        ResultPartitionType type = partition.getPartitionType();
        if (isHybrid || !type.isBlockingOrBlockingPersistentResultPartition()) {
            return super.registerPartitionWithProducer(job, partition, producer);
        }
        JobRules rules = rulesOf(job);
        if (!rules.mistakes.isEmpty()) {
            // This fails the task before it is deployed, and with it the job.
            return CompletableFuture.failedFuture(
                    new BadJobOptionException(String.join(" ", rules.mistakes)));
        }
        CompletableFuture<NettyShuffleDescriptor> registered =
                super.registerPartitionWithProducer(job, partition, producer);
        // A cached result outlives its job, and stays with its TaskManager.
        return type == ResultPartitionType.BLOCKING
                ? registered.thenApply(plain -> decide(job, rules, partition, producer, plain))
                : registered;
    }

    private NettyShuffleDescriptor decide(
            JobID job,
            JobRules rules,
            PartitionDescriptor partition,
            ProducerDescriptor producer,
            NettyShuffleDescriptor plain) {
        ResultPartitionID id = plain.getResultPartitionID();
        boolean byDefault =
                SelfRelease.coversByDefault(
                        id, partition.getPartitionType(), partition.isBroadcast());
        boolean mayBeFreed = byDefault && !rules.keeps(partition);
        track(job, id, mayBeFreed);
        ResourceID host = producer.getProducerLocation();
        if (copies != null && rules.wantsCopies) {
            CopiedDescriptor.Terms terms = copies.add(job, id);
            // A late reader of a durable copy costs no rerun.
            return new CopiedDescriptor(
                    host,
                    connectionTo(producer, plain),
                    id,
                    partition.getNumberOfSubpartitions(),
                    terms,
                    mayBeFreed || terms.isDurable,
                    rules.areRerunsSafe);
        }
        // Only a TaskManager with the jar can read a subclass, so it is sent only to say something.
        return mayBeFreed == byDefault && !rules.hasAdaptiveJoins
                ? plain
                : new SpillwayDescriptor(
                        host, connectionTo(producer, plain), id, mayBeFreed, rules.areRerunsSafe);
    }

    private static PartitionConnectionInfo connectionTo(
            ProducerDescriptor producer, NettyShuffleDescriptor plain) {
        if (producer.getDataPort() < 0) {
            return LocalExecutionPartitionConnectionInfo.INSTANCE;
        }
        ConnectionID connection = plain.getConnectionId();
        return new NetworkPartitionConnectionInfo(
                connection.getAddress(), connection.getConnectionIndex());
    }

    private JobRules rulesOf(JobID job) {
        JobPartitions partitions = jobs.get(job);
        return partitions == null ? defaultRules : partitions.rules;
    }

    /** What job recovery reuses is never registered again, and can still release itself. */
    @Override
    public CompletableFuture<Collection<PartitionWithMetrics>> getPartitionWithMetrics(
            JobID job, Duration timeout, Set<ResultPartitionID> expected) {
        Copies remote = rulesOf(job).wantsCopies ? copies : null;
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
