package io.spillway.flink;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.backend.TaskContext;
import io.spillway.flink.config.Settings;
import io.spillway.flink.consume.Gates;
import io.spillway.flink.observe.OutputFigures;
import io.spillway.flink.observe.TaskMetrics;
import io.spillway.flink.produce.ServicePartition;
import io.spillway.flink.produce.SpillwayResultPartition;
import io.spillway.flink.produce.StreamServer;
import io.spillway.flink.remote.RemoteFolder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.PartitionInfo;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.io.network.TaskEventPublisher;
import org.apache.flink.runtime.io.network.metrics.NettyShuffleMetricFactory;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.shuffle.ShuffleMetrics;
import org.apache.flink.util.FlinkRuntimeException;

/**
 * Flink's own network stack, with Spillway's partitions and gates in place of the blocking ones.
 * Flink's Netty server serves both kinds.
 */
public final class SpillwayShuffleEnvironment
        implements ShuffleEnvironment<ResultPartition, IndexedInputGate> {
    private final NettyShuffleEnvironment netty;
    private final Backend backend;
    private final Optional<RemoteFolder> remoteDir;

    private final StreamServer server;
    private final ServicePartition service;
    private final Gates gates;

    /** Flink makes a task's outputs, then its inputs, and then drops its context. */
    private final Map<ShuffleIOOwnerContext, TaskUnderWay> tasks =
            Collections.synchronizedMap(new WeakHashMap<>());

    private static final class TaskUnderWay {
        final TaskContext context;
        List<ResultPartition> outputs = List.of();

        TaskUnderWay(TaskContext context) {
            this.context = context;
        }
    }

    private final AtomicBoolean isClosed = new AtomicBoolean();

    private SpillwayShuffleEnvironment(
            NettyShuffleEnvironment netty,
            Backend backend,
            StreamServer server,
            Optional<RemoteFolder> remoteDir)
            throws IOException {
        this.remoteDir = remoteDir;
        this.netty = netty;
        this.backend = backend;
        this.server = server;
        this.service = new ServicePartition(netty, backend, server);
        this.gates = new Gates(backend, netty, server);
    }

    static SpillwayShuffleEnvironment create(ShuffleEnvironmentContext context) {
        Settings settings = new Settings(context.getConfiguration());
        Optional<RemoteFolder> remoteDir = settings.remoteDir.map(RemoteFolder::atStartUp);
        StreamServer server = new StreamServer(context.getEventPublisher());
        NettyShuffleEnvironment netty =
                new NettyShuffleServiceFactory()
                        .createShuffleEnvironment(withEvents(context, server));
        try {
            Backend backend = new Backend(context, netty.getConfiguration(), settings);
            return new SpillwayShuffleEnvironment(netty, backend, server, remoteDir);
        } catch (IOException | RuntimeException | LinkageError failure) {
            netty.close();
            throw new FlinkRuntimeException(
                    "Spillway cannot start: " + failure.getMessage(), failure);
        }
    }

    private static ShuffleEnvironmentContext withEvents(
            ShuffleEnvironmentContext context, TaskEventPublisher events) {
        return new ShuffleEnvironmentContext(
                context.getConfiguration(),
                context.getTaskExecutorResourceId(),
                context.getNetworkMemorySize(),
                context.isLocalCommunicationOnly(),
                context.getHostAddress(),
                context.getNumberOfSlots(),
                context.getTmpDirPaths(),
                events,
                context.getParentMetricGroup(),
                context.getIoExecutor(),
                context.getScheduledExecutor());
    }

    private TaskUnderWay taskOf(ShuffleIOOwnerContext owner) {
        return tasks.computeIfAbsent(
                owner, first -> new TaskUnderWay(new TaskContext(backend, owner)));
    }

    @Override
    public int start() throws IOException {
        // With hybrid shuffle, other gates must find that this host runs Flink's own.
        if (backend.takes(service.getPartitionType())) {
            service.setup();
        }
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
                descriptors.stream()
                        .anyMatch(descriptor -> !backend.takes(descriptor.getPartitionType()));
        TaskUnderWay task = taskOf(owner);
        ResultPartition[] partitions = new ResultPartition[descriptors.size()];
        if (needsFlink) {
            netty.createResultPartitionWriters(owner, descriptors).toArray(partitions);
        }
        for (int index = 0; index < partitions.length; index++) {
            if (backend.takes(descriptors.get(index).getPartitionType())) {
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
                                server,
                                task.context);
            }
        }
        if (!needsFlink) {
            NettyShuffleMetricFactory.registerOutputMetrics(
                    netty.getConfiguration().isNetworkDetailedMetrics(),
                    owner.getOutputGroup(),
                    partitions);
        }
        task.outputs = List.of(partitions);
        return task.outputs;
    }

    @Override
    public void releasePartitionsLocally(Collection<ResultPartitionID> partitionIds) {
        netty.releasePartitionsLocally(partitionIds);
    }

    @Override
    public Collection<ResultPartitionID> getPartitionsOccupyingLocalResources() {
        // Flink returns a live view that has no lock, so this must be one too: a copy could fail.
        Collection<ResultPartitionID> all = netty.getPartitionsOccupyingLocalResources();
        // Flink keeps an idle TaskManager for these. Copies are enough, once nobody is reading
        // here.
        boolean isServing = backend.metrics.stats().liveViews() > 0;
        return new Filtered<>(
                all, service.getPartitionId(), isServing ? Set.of() : backend.partitions.copied());
    }

    @Override
    public Optional<ShuffleMetrics> getMetricsIfPartitionOccupyingLocalResource(
            ResultPartitionID partitionId) {
        // Job recovery must not reuse a partition that has freed any of its data.
        return backend.partitions.hasLostData(partitionId)
                ? Optional.empty()
                : netty.getMetricsIfPartitionOccupyingLocalResource(partitionId);
    }

    @Override
    public List<IndexedInputGate> createInputGates(
            ShuffleIOOwnerContext owner,
            PartitionProducerStateProvider producerStates,
            List<InputGateDeploymentDescriptor> descriptors) {
        TaskUnderWay task = taskOf(owner);
        tasks.remove(owner);
        task.context.learnFrom(producerStates);
        for (InputGateDeploymentDescriptor input : descriptors) {
            if (backend.takes(input.getConsumedPartitionType())) {
                Arrays.stream(input.getShuffleDescriptors())
                        .forEach(task.context.reruns::learnFrom);
            }
        }
        List<OutputFigures> figures = new ArrayList<>();
        for (ResultPartition output : task.outputs) {
            if (output instanceof SpillwayResultPartition) {
                SpillwayResultPartition own = (SpillwayResultPartition) output;
                own.warnOfIgnoredOptions(remoteDir);
                figures.add(own.figures());
            }
        }
        if (!figures.isEmpty()) {
            TaskMetrics.registerOutputs(owner.getParentGroup(), figures);
        }
        return gates.create(owner, producerStates, descriptors, task.outputs, task.context);
    }

    @Override
    public boolean updatePartitionInfo(ExecutionAttemptID consumer, PartitionInfo partitionInfo)
            throws IOException, InterruptedException {
        return gates.update(consumer, partitionInfo);
    }

    @Override
    public void close() {
        if (isClosed.compareAndSet(false, true)) {
            // The store goes last: until then, Netty's threads may still read views.
            try (backend;
                    gates) {
                netty.close();
            }
        }
    }
}
