package io.spillway.flink.wire;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.shaded.netty4.io.netty.buffer.Unpooled;

/** What both ends of a stream must work out alike. */
@Internal
public final class Protocol {
    /** The partition under which every TaskManager serves streams. No job's has an id of zeros. */
    public static final ResultPartitionID SERVICE =
            Wanted.readId(Unpooled.wrappedBuffer(new byte[Wanted.ID_BYTES]));

    public static final String SWITCH_ON_EVERYWHERE =
            "Set shuffle-service-factory.class to io.spillway.flink.SpillwayShuffleServiceFactory"
                    + " on every TaskManager, or on none, and set no hybrid shuffle mode on any.";

    private static final int VERSION = 4;

    // Not a thread-local, because Netty's threads parse events too.
    private static final AtomicInteger RUNNING_ENVIRONMENTS = new AtomicInteger();

    private Protocol() {}

    public static void environmentStarted() {
        RUNNING_ENVIRONMENTS.incrementAndGet();
    }

    public static void environmentClosed() {
        RUNNING_ENVIRONMENTS.decrementAndGet();
    }

    static void writeVersion(DataOutputView out) throws IOException {
        out.writeByte(VERSION);
    }

    /** A consumer without Spillway fails here. It would else wait for data that never comes. */
    static void readVersion(DataInputView in) throws IOException {
        if (RUNNING_ENVIRONMENTS.get() == 0) {
            throw new IOException(
                    "This data was written by Spillway, which is not switched on in this TaskManager. "
                            + SWITCH_ON_EVERYWHERE);
        }
        int version = in.readUnsignedByte();
        if (version != VERSION) {
            throw new IOException(
                    "Another TaskManager speaks Spillway's format version "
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
}
