package io.spillway.flink.consume;

import io.spillway.SpillwayException;
import io.spillway.StreamReceiver;
import io.spillway.flink.observe.InputFigures;
import io.spillway.flink.release.Reruns;
import io.spillway.flink.release.SpillwayDescriptor;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.Wanted;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.deployment.InputGateDeploymentDescriptor;
import org.apache.flink.runtime.executiongraph.IndexRange;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.io.network.partition.ResultSubpartitionIndexSet;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;

/** A gate's channels, numbered as Flink's own gate would: a partition and a range for each. */
final class Inputs {
    final IntermediateDataSetID result;
    final ResultPartitionType type;
    final InputFigures figures = new InputFigures();

    private final ShuffleDescriptor[] descriptors;
    private final int[] starts;
    private final int[] ends;
    private int count;

    /** A consumer may start before its producers when it shares a pipelined region with them. */
    private volatile int unknown;

    Inputs(InputGateDeploymentDescriptor gate, int capacity) {
        result = gate.getConsumedResultId();
        type = gate.getConsumedPartitionType();
        descriptors = new ShuffleDescriptor[capacity];
        starts = new int[capacity];
        ends = new int[capacity];
    }

    synchronized void add(ShuffleDescriptor descriptor, int first, int last) {
        descriptors[count] = descriptor;
        starts[count] = first;
        ends[count++] = last + 1;
        if (descriptor.isUnknown()) {
            unknown++;
        }
    }

    /** Takes the news of where a producer has run. */
    synchronized void update(ShuffleDescriptor known) {
        IntermediateResultPartitionID partition = known.getResultPartitionID().getPartitionId();
        for (int channel = 0; channel < count; channel++) {
            if (descriptors[channel].isUnknown()
                    && partition(channel).getPartitionId().equals(partition)) {
                descriptors[channel] = known;
                unknown--;
            }
        }
    }

    boolean areKnown() {
        return unknown == 0;
    }

    int count() {
        return descriptors.length;
    }

    NettyShuffleDescriptor descriptor(int channel) {
        return (NettyShuffleDescriptor) descriptors[channel];
    }

    ResultPartitionID partition(int channel) {
        return descriptors[channel].getResultPartitionID();
    }

    /** Whether every input has a copy to go on from. */
    boolean areCopied() {
        return mayOverflow()
                && Arrays.stream(descriptors)
                        .allMatch(each -> ((CopiedDescriptor) each).terms().isDurable);
    }

    /** Whether every input has a place in the remote folder. */
    boolean mayOverflow() {
        return Arrays.stream(descriptors).allMatch(CopiedDescriptor.class::isInstance);
    }

    /** The plain descriptor answers without asking who calls. */
    private ResourceID hostOf(int channel) {
        NettyShuffleDescriptor descriptor = descriptor(channel);
        if (descriptor instanceof SpillwayDescriptor) {
            descriptor = ((SpillwayDescriptor) descriptor).plain();
        }
        return descriptor.storesLocalResourcesOn().orElseThrow();
    }

    int width(int channel) {
        return ends[channel] - starts[channel];
    }

    ResultSubpartitionIndexSet range(int channel) {
        return new ResultSubpartitionIndexSet(new IndexRange(starts[channel], ends[channel] - 1));
    }

    List<Wanted> wanted(int[] channels) {
        List<Wanted> wanted = new ArrayList<>(channels.length);
        for (int channel : channels) {
            wanted.add(wanted(channel));
        }
        return wanted;
    }

    Wanted wanted(int channel) {
        return new Wanted(channel, partition(channel), starts[channel], ends[channel]);
    }

    /** A read that may be repeated must not count, unless the repeat can have the copy. */
    boolean areConsumed(Reruns reruns) {
        return reruns.areSafe() || areCopied();
    }

    StreamReceiver newReceiver() throws SpillwayException {
        StreamReceiver.Channels channels = new StreamReceiver.Channels(count());
        for (int channel = 0; channel < count(); channel++) {
            channels.add(Protocol.tagOf(partition(channel)), starts[channel], ends[channel]);
        }
        return new StreamReceiver(channels);
    }

    /** How many TaskManagers must be reached over the network, at most. */
    int otherHosts(ResourceID own) {
        if (!areKnown()) {
            return count();
        }
        Set<ResourceID> hosts = byHost().keySet();
        hosts.removeAll(List.of(own, CopiedDescriptor.NO_TASK_MANAGER));
        return hosts.size();
    }

    /** The channels of each TaskManager, in order. */
    Map<ResourceID, int[]> byHost() {
        Map<ResourceID, IntStream.Builder> builders = new LinkedHashMap<>();
        for (int channel = 0; channel < count(); channel++) {
            builders.computeIfAbsent(hostOf(channel), first -> IntStream.builder()).add(channel);
        }
        Map<ResourceID, int[]> hosts = new LinkedHashMap<>();
        builders.forEach((host, channels) -> hosts.put(host, channels.build().toArray()));
        return hosts;
    }
}
