package io.spillway;

import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import org.jspecify.annotations.Nullable;

/** Describes a buffer's remaining bytes as the library takes them: in an array, or else direct. */
final class Buffers {
    private Buffers() {}

    @SuppressWarnings("ByteBufferBackingArray") // `offset` adds the array's own offset.
    static byte @Nullable [] array(ByteBuffer buffer) {
        return buffer.hasArray() ? buffer.array() : null;
    }

    static int offset(ByteBuffer buffer) {
        return buffer.position() + (buffer.hasArray() ? buffer.arrayOffset() : 0);
    }

    static byte[] copyOf(ByteBuffer buffer) {
        byte[] copy = new byte[buffer.remaining()];
        buffer.duplicate().get(copy);
        return copy;
    }

    static void checkWritable(ByteBuffer buffer) {
        if (buffer.isReadOnly()) {
            throw new ReadOnlyBufferException();
        }
    }
}
