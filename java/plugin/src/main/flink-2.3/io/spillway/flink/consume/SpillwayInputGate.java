package io.spillway.flink.consume;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.release.Reruns;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** The gate for Flink 2.3. */
@Internal
public final class SpillwayInputGate extends DecodingInputGate {
    public SpillwayInputGate(SingleInputGate gate, Backend backend, Reruns reruns) {
        super(gate, backend, reruns);
    }

    @Override
    public void resumeGateConsumption() throws IOException {
        gate.resumeGateConsumption();
    }

    @Override
    public ResultPartitionType getConsumedPartitionType() {
        return gate.getConsumedPartitionType();
    }

    @Override
    public CompletableFuture<Void> getBufferFilteringCompleteFuture() {
        return gate.getBufferFilteringCompleteFuture();
    }

    @Override
    public void setCheckpointingDuringRecoveryEnabled(boolean enabled) {
        gate.setCheckpointingDuringRecoveryEnabled(enabled);
    }

    @Override
    public boolean isCheckpointingDuringRecoveryEnabled() {
        return gate.isCheckpointingDuringRecoveryEnabled();
    }
}
