package io.spillway.flink.consume;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.release.Reruns;
import java.io.IOException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** The gate for Flink 2.0 to 2.2. */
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
}
