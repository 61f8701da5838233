package io.spillway.flink;

import io.spillway.ReleasePolicy;
import io.spillway.SpillwayException;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.config.Settings;
import io.spillway.flink.consume.SpillwayInputGate;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.produce.SpillwayResultPartition;
import io.spillway.flink.release.Reruns;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.PartitionInfo;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.io.network.metrics.NettyShuffleMetricFactory;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.shuffle.ShuffleMetrics;
import org.apache.flink.util.FlinkRuntimeException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Flink's own network stack, with Spillway's partitions and gates in place of the blocking ones.
 * Flink's Netty server and local channels serve both kinds.
 */
public final class SpillwayShuffleEnvironment
        implements ShuffleEnvironment<ResultPartition, IndexedInputGate> {
    private static final Logger LOG = LoggerFactory.getLogger(SpillwayShuffleEnvironment.class);

    private final NettyShuffleEnvironment netty;
    private final Backend backend;

    /** With hybrid shuffle configured, Flink reads even blocking results through its own tiers. */
    private final boolean isTiered;

    /** Flink itself asks only for job recovery. */
    private final boolean onlySweepsAskForMetrics;

    /** Flink drops a task's context once it has made the task's outputs and inputs. */
    private final Map<ShuffleIOOwnerContext, Reruns> rerunsByTask =
            Collections.synchronizedMap(new WeakHashMap<>());

    private final AtomicBoolean hasWarnedOfKeptData = new AtomicBoolean();
    private final AtomicBoolean isClosed = new AtomicBoolean();

    private SpillwayShuffleEnvironment(
            NettyShuffleEnvironment netty, Backend backend, boolean recoversJobs) {
        this.netty = netty;
        this.backend = backend;
        this.onlySweepsAskForMetrics =
                backend.releasePolicy != ReleasePolicy.SCHEDULER && !recoversJobs;
        this.isTiered = netty.getConfiguration().getTieredStorageConfiguration() != null;
        if (isTiered) {
            LOG.warn(
                    "execution.batch-shuffle-mode is hybrid on this TaskManager, so no exchange goes through Spillway.");
        }
    }

    static SpillwayShuffleEnvironment create(ShuffleEnvironmentContext context) {
        Settings settings = new Settings(context.getConfiguration());
        NettyShuffleEnvironment netty =
                new NettyShuffleServiceFactory().createShuffleEnvironment(context);
        try {
            return new SpillwayShuffleEnvironment(
                    netty,
                    new Backend(context, netty.getConfiguration(), settings, SpillwayEvent::new),
                    JobRecovery.isEnabled(context.getConfiguration()));
        } catch (SpillwayException | RuntimeException | LinkageError failure) {
            netty.close();
            throw new FlinkRuntimeException(
                    "Spillway cannot start: " + failure.getMessage(), failure);
        }
    }

    private boolean takes(ResultPartitionType type) {
        return type.isBlockingOrBlockingPersistentResultPartition() && !isTiered;
    }

    private Reruns rerunsOf(ShuffleIOOwnerContext task) {
        return rerunsByTask.computeIfAbsent(task, unknown -> new Reruns());
    }

    @Override
    public int start() throws IOException {
        return netty.start();
    }

    @Override
    public ShuffleIOOwnerContext createShuffleIOOwnerContext(
            String ownerName, ExecutionAttemptID attempt, MetricGroup parentGroup) {
        return netty.createShuffleIOOwnerContext(ownerName, attempt, parentGroup);
    }

    @Override
    public List<ResultPartition> createResultPartitionWriters(
            ShuffleIOOwnerContext owner, List<ResultPartitionDeploymentDescriptor> descriptors) {
        if (isClosed.get()) {
            throw new IllegalStateException("The shuffle environment has been shut down.");
        }
        // Flink numbers partitions by their place in the list. So if it is to make any, it makes
        // all, and ours replace the blocking ones.
        boolean needsFlink =
                descriptors.stream().anyMatch(descriptor -> !takes(descriptor.getPartitionType()));
        ResultPartition[] partitions = new ResultPartition[descriptors.size()];
        if (needsFlink) {
            netty.createResultPartitionWriters(owner, descriptors).toArray(partitions);
        }
        for (int index = 0; index < partitions.length; index++) {
            if (takes(descriptors.get(index).getPartitionType())) {
                if (needsFlink) {
                    partitions[index].release();
                    partitions[index].close();
                }
                partitions[index] =
                        new SpillwayResultPartition(
                                owner.getOwnerName(),
                                index,
                                descriptors.get(index),
                                netty,
                                backend,
                                rerunsOf(owner));
            }
        }
        if (!needsFlink) {
            NettyShuffleMetricFactory.registerOutputMetrics(
                    netty.getConfiguration().isNetworkDetailedMetrics(),
                    owner.getOutputGroup(),
                    partitions);
        }
        return List.of(partitions);
    }

    @Override
    public void releasePartitionsLocally(Collection<ResultPartitionID> partitionIds) {
        partitionIds.forEach(backend.freedPartitions::forget);
        netty.releasePartitionsLocally(partitionIds);
    }

    @Override
    public Collection<ResultPartitionID> getPartitionsOccupyingLocalResources() {
        return netty.getPartitionsOccupyingLocalResources();
    }

    @Override
    public Optional<ShuffleMetrics> getMetricsIfPartitionOccupyingLocalResource(
            ResultPartitionID partitionId) {
        if (onlySweepsAskForMetrics) {
            return backend.freedPartitions.briefReportOn(partitionId);
        }
        return backend.freedPartitions
                .reportOn(partitionId)
                .or(() -> netty.getMetricsIfPartitionOccupyingLocalResource(partitionId));
    }

    @Override
    public List<IndexedInputGate> createInputGates(
            ShuffleIOOwnerContext owner,
            PartitionProducerStateProvider producerStates,
            List<InputGateDeploymentDescriptor> descriptors) {
        Reruns reruns = rerunsOf(owner);
        reruns.learnFrom(producerStates);
        if (!reruns.areSafe()
                && backend.releasePolicy != ReleasePolicy.SCHEDULER
                && !hasWarnedOfKeptData.getAndSet(true)) {
            LOG.warn(Advice.keepsData(backend.releasePolicy));
        }
        List<IndexedInputGate> gates = new ArrayList<>();
        for (SingleInputGate gate : netty.createInputGates(owner, producerStates, descriptors)) {
            gates.add(
                    takes(gate.getConsumedPartitionType())
                            ? new SpillwayInputGate(gate, backend, reruns)
                            : gate);
        }
        return gates;
    }

    @Override
    public boolean updatePartitionInfo(ExecutionAttemptID consumer, PartitionInfo partitionInfo)
            throws IOException, InterruptedException {
        return netty.updatePartitionInfo(consumer, partitionInfo);
    }

    @Override
    public void close() {
        if (isClosed.compareAndSet(false, true)) {
            // The store goes last: until then, Netty's threads may still read views.
            try (backend) {
                netty.close();
            }
        }
    }
}
