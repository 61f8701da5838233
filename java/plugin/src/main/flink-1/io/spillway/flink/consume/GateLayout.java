package io.spillway.flink.consume;

import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** Flink 1 gives each subpartition a channel of its own. */
final class GateLayout {
    private GateLayout() {}

    static Inputs of(InputGateDeploymentDescriptor gate) {
        IndexRange range = gate.getConsumedSubpartitionIndexRange();
        Inputs inputs = new Inputs(gate, gate.getShuffleDescriptors().length * range.size());
        for (ShuffleDescriptor descriptor : gate.getShuffleDescriptors()) {
            for (int index = range.getStartIndex(); index <= range.getEndIndex(); index++) {
                inputs.add(descriptor, index, index);
            }
        }
        return inputs;
    }
}
