package io.spillway.flink.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.shaded.netty4.io.netty.buffer.ByteBuf;
import org.apache.flink.shaded.netty4.io.netty.buffer.Unpooled;

/** What both ends of a stream must work out alike. */
@Internal
public final class Protocol {
    private static final int VERSION = 3;

    private Protocol() {}

    static void writeVersion(DataOutputView out) throws IOException {
        out.writeByte(VERSION);
    }

    static void readVersion(DataInputView in, String peer) throws IOException {
        int version = in.readUnsignedByte();
        if (version != VERSION) {
            throw new IOException(
                    "The "
                            + peer
                            + " speaks Spillway's format version "
                            + version
                            + ", and this TaskManager version "
                            + VERSION
                            + ". Put the same Spillway jar on every TaskManager.");
        }
    }

    /** The number that a channel's checks are tied to. Flink's ids hash alike in every JVM. */
    public static long tagOf(ResultPartitionID partition) {
        return (long) partition.getPartitionId().hashCode() << Integer.SIZE
                | Integer.toUnsignedLong(partition.getProducerId().hashCode());
    }

    /**
     * All bytes of an id: 20 of the partition, then 16 of the job's run, then the attempt's rest.
     */
    public static byte[] bytesOf(ResultPartitionID partition) {
        byte[] bytes = new byte[Wanted.ID_BYTES];
        Wanted.writeId(partition, Unpooled.wrappedBuffer(bytes).clear());
        return bytes;
    }

    /** The partition under which a TaskManager serves streams. It is the same after a restart. */
    public static ResultPartitionID serviceOf(ResourceID taskManager) {
        UUID name =
                UUID.nameUUIDFromBytes(
                        ("Spillway " + taskManager.getResourceIdString()).getBytes(UTF_8));
        ByteBuf id = Unpooled.wrappedBuffer(new byte[Wanted.ID_BYTES]);
        id.setLong(0, name.getMostSignificantBits());
        id.setLong(Long.BYTES, name.getLeastSignificantBits());
        return Wanted.readId(id);
    }
}
