package io.spillway.flink.wire;

import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.IntermediateResultPartitionID;
import org.apache.flink.shaded.netty4.io.netty.buffer.ByteBuf;

/** What a gate wants on one of its channels. */
@Internal
public final class Wanted {
    static final int ID_BYTES = 20 + ExecutionAttemptID.getByteBufLength();
    static final int BYTES = ID_BYTES + 3 * Integer.BYTES;

    public final int channel;
    public final ResultPartitionID partition;

    /** The first subpartition, and the one after the last. */
    public final int start;

    public final int end;

    public Wanted(int channel, ResultPartitionID partition, int start, int end) {
        this.channel = channel;
        this.partition = partition;
        this.start = start;
        this.end = end;
    }

    void writeTo(ByteBuf out) {
        out.writeInt(channel);
        writeId(partition, out);
        out.writeInt(start).writeInt(end);
    }

    static Wanted readFrom(ByteBuf in) {
        return new Wanted(in.readInt(), readId(in), in.readInt(), in.readInt());
    }

    static void writeId(ResultPartitionID partition, ByteBuf out) {
        partition.getPartitionId().writeTo(out);
        partition.getProducerId().writeTo(out);
    }

    static ResultPartitionID readId(ByteBuf in) {
        return new ResultPartitionID(
                IntermediateResultPartitionID.fromByteBuf(in), ExecutionAttemptID.fromByteBuf(in));
    }
}
