package io.spillway.flink.wire;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.FreeingBufferRecycler;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;

/**
 * Flink's events as the store keeps them: Flink's own bytes, then one for the buffer's data type.
 * Only the process that wrote that byte reads it.
 */
@Internal
public final class StoredEvents {
    private static final Buffer.DataType[] TYPES = Buffer.DataType.values();

    private StoredEvents() {}

    @SuppressWarnings("EnumOrdinal")
    public static byte[] encode(AbstractEvent event, boolean hasPriority) throws IOException {
        ByteBuffer serialized = EventSerializer.toSerializedEvent(event);
        byte type = (byte) Buffer.DataType.getDataType(event, hasPriority).ordinal();
        byte[] stored = new byte[serialized.remaining() + 1];
        ByteBuffer.wrap(stored).put(serialized).put(type);
        return stored;
    }

    /** The size of the event on Flink's own shuffle. */
    public static int flinkBytes(byte[] stored) {
        return stored.length - 1;
    }

    public static Buffer toBuffer(byte[] stored) {
        int length = flinkBytes(stored);
        return new NetworkBuffer(
                MemorySegmentFactory.wrap(stored),
                FreeingBufferRecycler.INSTANCE,
                TYPES[stored[length]],
                length);
    }
}
