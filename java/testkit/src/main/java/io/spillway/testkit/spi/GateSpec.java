package io.spillway.testkit.spi;

import java.io.IOException;
import java.util.List;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptor.NonOffloaded;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptorFactory.ShuffleDescriptorAndIndex;
import org.apache.flink.runtime.deployment.TaskDeploymentDescriptorFactory.ShuffleDescriptorGroup;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.util.CompressedSerializedValue;

/** A gate with one channel for each output, over subpartitions {@code first} to {@code last}. */
public record GateSpec(List<Output> outputs, int first, int last) {
    InputGateDeploymentDescriptor toDescriptor() throws IOException {
        ShuffleDescriptorAndIndex[] channels = new ShuffleDescriptorAndIndex[outputs.size()];
        for (int index = 0; index < channels.length; index++) {
            channels[index] = new ShuffleDescriptorAndIndex(outputs.get(index).descriptor(), index);
        }
        CompressedSerializedValue<ShuffleDescriptorGroup> serialized =
                CompressedSerializedValue.fromObject(new ShuffleDescriptorGroup(channels));
        return new InputGateDeploymentDescriptor(
                outputs.get(0).id().getPartitionId().getIntermediateDataSetID(),
                outputs.get(0).partition().getPartitionType(),
                new IndexRange(first, last),
                channels.length,
                List.of(new NonOffloaded<>(serialized)));
    }
}
