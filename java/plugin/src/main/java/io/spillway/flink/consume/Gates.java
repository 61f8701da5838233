package io.spillway.flink.consume;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.backend.TaskContext;
import io.spillway.flink.observe.InputFigures;
import io.spillway.flink.observe.LegacyMetrics;
import io.spillway.flink.observe.TaskMetrics;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.PartitionInfo;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.TaskEventPublisher;
import org.apache.flink.runtime.io.network.metrics.NettyShuffleMetricFactory;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.InputGateID;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGateFactory;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;

/** Makes the gates of a TaskManager's tasks: Spillway's for blocking inputs, and else Flink's. */
@Internal
public final class Gates implements AutoCloseable {
    final Backend backend;
    final NettyShuffleEnvironment netty;
    final Connections connections;

    /** Wakes gates for callers that hold a lock. No connection ever holds it up. */
    final ExecutorService waker = Connections.threads(1, "spillway-wake");

    private final SingleInputGateFactory flinkGates;

    /** The open gates that Flink's own environment does not know. */
    private final Map<SingleInputGate, InputGateID> open = new ConcurrentHashMap<>();

    public Gates(Backend backend, NettyShuffleEnvironment netty, TaskEventPublisher events)
            throws IOException {
        this.backend = backend;
        this.netty = netty;
        connections = new Connections(netty, backend);
        flinkGates =
                new SingleInputGateFactory(
                        backend.taskManager,
                        netty.getConfiguration(),
                        netty.getConnectionManager(),
                        netty.getResultPartitionManager(),
                        events,
                        netty.getNetworkBufferPool(),
                        null,
                        null);
    }

    /** The task's {@code outputs} are for the metrics that Flink registers for both at once. */
    public List<IndexedInputGate> create(
            ShuffleIOOwnerContext owner,
            PartitionProducerStateProvider producerStates,
            List<InputGateDeploymentDescriptor> descriptors,
            List<ResultPartition> outputs,
            TaskContext context) {
        List<IndexedInputGate> gates = new ArrayList<>();
        List<SingleInputGate> measured = new ArrayList<>();
        if (descriptors.stream().noneMatch(this::takes)) {
            measured.addAll(netty.createInputGates(owner, producerStates, descriptors));
            gates.addAll(measured);
        } else {
            TaskInputs task = new TaskInputs(this, owner, context);
            List<InputFigures> figures = new ArrayList<>();
            for (InputGateDeploymentDescriptor descriptor : descriptors) {
                SingleInputGate inner;
                if (takes(descriptor)) {
                    StreamGate gate = new StreamGate(gates.size(), GateLayout.of(descriptor), task);
                    figures.add(gate.inputs.figures);
                    gates.add(gate);
                    inner = gate.inner;
                } else {
                    inner =
                            flinkGates.create(
                                    owner, gates.size(), descriptor, producerStates, task.metrics);
                    gates.add(inner);
                }
                measured.add(inner);
                open.put(
                        inner,
                        new InputGateID(
                                descriptor.getConsumedResultId(), owner.getExecutionAttemptID()));
                var unused = inner.getCloseFuture().thenRun(() -> open.remove(inner));
            }
            registerMetrics(owner, measured);
            TaskMetrics.registerInputs(owner.getParentGroup(), figures);
        }
        LegacyMetrics.register(isDetailed(), owner.getParentGroup(), outputs, measured);
        return gates;
    }

    private boolean takes(InputGateDeploymentDescriptor descriptor) {
        return backend.takes(descriptor.getConsumedPartitionType());
    }

    private boolean isDetailed() {
        return netty.getConfiguration().isNetworkDetailedMetrics();
    }

    private void registerMetrics(ShuffleIOOwnerContext owner, List<SingleInputGate> gates) {
        SingleInputGate[] all = gates.toArray(new SingleInputGate[0]);
        NettyShuffleMetricFactory.registerInputMetrics(isDetailed(), owner.getInputGroup(), all);
        if (netty.getConfiguration().getDebloatConfiguration().isEnabled()) {
            // Spillway's gates have no debloater to ask.
            NettyShuffleMetricFactory.registerDebloatingTaskMetrics(
                    gates.stream()
                            .filter(gate -> !(gate instanceof InnerGate))
                            .toArray(SingleInputGate[]::new),
                    owner.getParentGroup());
        }
    }

    /** Returns whether the consumer has a gate for that result. */
    public boolean update(ExecutionAttemptID consumer, PartitionInfo partition)
            throws IOException, InterruptedException {
        InputGateID id = new InputGateID(partition.getIntermediateDataSetID(), consumer);
        boolean isFound = netty.updatePartitionInfo(consumer, partition);
        var known = (NettyShuffleDescriptor) partition.getShuffleDescriptor();
        for (var gate : open.entrySet()) {
            if (gate.getValue().equals(id)) {
                gate.getKey().updateInputChannel(backend.taskManager, known);
                isFound = true;
            }
        }
        return isFound;
    }

    @Override
    public void close() {
        waker.shutdown();
        connections.close();
    }
}
