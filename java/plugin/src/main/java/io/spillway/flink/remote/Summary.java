package io.spillway.flink.remote;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;

/**
 * What job recovery needs to know of a copy whose TaskManager cannot tell it. It is written last: a
 * version, the count of subpartitions, the bytes of each, and a check.
 */
@Internal
public final class Summary {
    static final String NAME = "summary";

    private static final int VERSION = 1;
    private static final int OTHER_BYTES = 2 * Integer.BYTES + Long.BYTES;
    private static final int MAX_BYTES = 16 << 20;

    private Summary() {}

    public static byte[] of(ResultPartitionBytes sizes) {
        long[] each = sizes.getSubpartitionBytes();
        ByteBuffer bytes = ByteBuffer.allocate(OTHER_BYTES + Long.BYTES * each.length);
        bytes.putInt(VERSION).putInt(each.length).asLongBuffer().put(each);
        return bytes.putLong(bytes.limit() - Long.BYTES, checkOf(bytes.array())).array();
    }

    public static boolean exists(RemoteFolder copy) throws IOException {
        return copy.child(NAME).readOrFail(1).length > 0;
    }

    public static ResultPartitionBytes read(RemoteFolder copy) throws IOException {
        byte[] stored = copy.child(NAME).getUpTo(MAX_BYTES);
        if (stored.length < OTHER_BYTES) {
            throw new RemoteFolder.Unrepeatable("it was never finished");
        }
        ByteBuffer bytes = ByteBuffer.wrap(stored);
        int version = bytes.getInt();
        if (version != VERSION) {
            throw new RemoteFolder.Unrepeatable("its summary has the unknown version " + version);
        }
        long[] each = new long[(stored.length - OTHER_BYTES) / Long.BYTES];
        if (bytes.getInt() != each.length
                || bytes.getLong(stored.length - Long.BYTES) != checkOf(stored)) {
            throw new RemoteFolder.Unrepeatable("its summary is damaged");
        }
        bytes.asLongBuffer().get(each);
        return new ResultPartitionBytes(each);
    }

    private static long checkOf(byte[] summary) {
        CRC32C check = new CRC32C();
        check.update(summary, 0, summary.length - Long.BYTES);
        return check.getValue();
    }
}
