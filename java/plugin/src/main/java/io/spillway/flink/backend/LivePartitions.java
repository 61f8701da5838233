package io.spillway.flink.backend;

import io.spillway.Partition;
import io.spillway.PartitionState;
import io.spillway.SpillwayException;
import io.spillway.StreamSender;
import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.Wanted;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;

/** A TaskManager's partitions by Flink's ids. Unlike Flink's own list, it takes no lock. */
@Internal
public final class LivePartitions {
    private static final class Entry {
        final Partition partition;
        final long tag;
        final boolean releasesItself;

        Entry(Partition partition, long tag, boolean releasesItself) {
            this.partition = partition;
            this.tag = tag;
            this.releasesItself = releasesItself;
        }
    }

    private final Map<ResultPartitionID, Entry> entries = new ConcurrentHashMap<>();
    private final Set<ResultPartitionID> copied = ConcurrentHashMap.newKeySet();

    public void add(ResultPartitionID id, Partition partition, boolean releasesItself) {
        entries.put(id, new Entry(partition, Protocol.tagOf(id), releasesItself));
    }

    public void remove(ResultPartitionID id) {
        entries.remove(id);
        copied.remove(id);
    }

    /** Its copy is whole, and outlives this TaskManager. */
    public void markCopied(ResultPartitionID id) {
        entries.computeIfPresent(
                id,
                (same, entry) -> {
                    copied.add(id);
                    return entry;
                });
    }

    /** A live view. */
    public Set<ResultPartitionID> copied() {
        return copied;
    }

    /** Whether release by consumption has taken data of a partition, and no copy has it. */
    public boolean hasLostData(ResultPartitionID id) {
        Entry entry = entries.get(id);
        try {
            return entry != null
                    && entry.releasesItself
                    && !copied.contains(id)
                    && entry.partition.state() != PartitionState.FINISHED;
        } catch (IllegalStateException closed) {
            return true;
        }
    }

    /** What is missing becomes a failure in the stream. */
    public StreamSender send(List<Wanted> wanted, boolean consumes, Runnable listener)
            throws SpillwayException {
        StreamSender.Inputs inputs = new StreamSender.Inputs(wanted.size());
        for (Wanted input : wanted) {
            Entry entry = entries.get(input.partition);
            if (entry == null) {
                inputs.add(input.channel, null, 0, input.start, input.end, false);
            } else {
                boolean counts = consumes && entry.releasesItself;
                inputs.add(
                        input.channel, entry.partition, entry.tag, input.start, input.end, counts);
            }
        }
        return new StreamSender(inputs, listener);
    }
}
