package io.spillway.flink.consume;

import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** Flink 2 gives each partition one channel, and each of those a range of its own. */
final class GateLayout {
    private GateLayout() {}

    static Inputs of(InputGateDeploymentDescriptor gate) {
        ShuffleDescriptor[] descriptors = gate.getShuffleDescriptors();
        Inputs inputs = new Inputs(gate, gate.getNumConsumedShuffleDescriptors());
        for (IndexRange producers : gate.getConsumedShuffleDescriptorRanges()) {
            for (int index = producers.getStartIndex(); index <= producers.getEndIndex(); index++) {
                IndexRange range = gate.getConsumedSubpartitionRange(index);
                inputs.add(descriptors[index], range.getStartIndex(), range.getEndIndex());
            }
        }
        return inputs;
    }
}
