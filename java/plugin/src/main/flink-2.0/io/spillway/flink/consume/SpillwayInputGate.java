package io.spillway.flink.consume;

import org.apache.flink.runtime.io.network.partition.ResultPartitionType;

/** The gate for Flink 2.0 to 2.2. */
final class SpillwayInputGate extends StreamGate {
    SpillwayInputGate(int gateIndex, Inputs inputs, TaskInputs task) {
        super(gateIndex, inputs, task);
    }

    @Override
    public void resumeGateConsumption() {}

    @Override
    public ResultPartitionType getConsumedPartitionType() {
        return inputs.type;
    }
}
