package io.spillway.flink.consume;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;

/** The gate for Flink 2.3. */
final class SpillwayInputGate extends StreamGate {
    private volatile boolean checkpointsDuringRecovery;

    SpillwayInputGate(int gateIndex, Inputs inputs, TaskInputs task) {
        super(gateIndex, inputs, task);
    }

    @Override
    public void resumeGateConsumption() {}

    @Override
    public ResultPartitionType getConsumedPartitionType() {
        return inputs.type;
    }

    @Override
    public CompletableFuture<Void> getBufferFilteringCompleteFuture() {
        return getStateConsumedFuture();
    }

    @Override
    public void setCheckpointingDuringRecoveryEnabled(boolean enabled) {
        checkpointsDuringRecovery = enabled;
    }

    @Override
    public boolean isCheckpointingDuringRecoveryEnabled() {
        return checkpointsDuringRecovery;
    }
}
