package io.spillway.flink.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.event.TaskEvent;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannelID;
import org.apache.flink.shaded.netty4.io.netty.buffer.ByteBuf;
import org.apache.flink.shaded.netty4.io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/** What a gate and a host say to each other, about the stream on one network channel. */
@Internal
public final class StreamMessage extends TaskEvent {
    /** What takes a gate's messages. */
    public interface Handler {
        /** Starts the stream. {@code consumes} says whether its reads count as consumption. */
        void onRequest(List<Wanted> inputs, boolean consumes);

        /** The gate has had this many more of the ends that ask for confirmation. */
        void onConfirmation(int ends);

        /** Asks for a greeting, as a sign of life. */
        void onPing();
    }

    private static final byte REQUEST = 1;
    private static final byte CONFIRMATION = 2;
    private static final byte PING = 3;
    private static final byte GREETING = 4;

    /** Flink writes an event that is not its own as this number, a class name, and its bytes. */
    private static final int FOREIGN_EVENT = 3;

    private static final int HEAD_BYTES = 2 * Long.BYTES + 1;

    /** The channel's id, the kind, and what that kind holds. */
    private byte[] bytes = {};

    /** For Flink's deserializer. */
    public StreamMessage() {}

    private ByteBuf begin(InputChannelID stream, byte kind, int bodyBytes) {
        bytes = new byte[HEAD_BYTES + bodyBytes];
        ByteBuf out = Unpooled.wrappedBuffer(bytes).clear();
        stream.writeTo(out);
        return out.writeByte(kind);
    }

    public static StreamMessage request(
            InputChannelID stream, List<Wanted> inputs, boolean consumes) {
        StreamMessage message = new StreamMessage();
        ByteBuf body = message.begin(stream, REQUEST, 1 + inputs.size() * Wanted.BYTES);
        body.writeBoolean(consumes);
        inputs.forEach(input -> input.writeTo(body));
        return message;
    }

    public static StreamMessage confirmation(InputChannelID stream, int ends) {
        StreamMessage message = new StreamMessage();
        message.begin(stream, CONFIRMATION, Integer.BYTES).writeInt(ends);
        return message;
    }

    public static StreamMessage ping(InputChannelID stream) {
        StreamMessage message = new StreamMessage();
        message.begin(stream, PING, 0);
        return message;
    }

    /** A host's first word on each channel, and its answer to a ping. */
    public static StreamMessage greeting(String host) {
        byte[] name = host.getBytes(UTF_8);
        StreamMessage message = new StreamMessage();
        message.begin(new InputChannelID(), GREETING, name.length).writeBytes(name);
        return message;
    }

    /**
     * The host that an event greets from, or null if the event is Flink's. No class is loaded by
     * its name, so a host with any other version of Spillway is refused for its version.
     */
    public static @Nullable String greeterIn(Buffer event) throws IOException {
        DataInputView in = new DataInputDeserializer(event.getNioBufferReadable());
        if (in.readInt() != FOREIGN_EVENT || !in.readUTF().startsWith("io.spillway.")) {
            return null;
        }
        StreamMessage message = new StreamMessage();
        message.read(in);
        return new String(message.bytes, HEAD_BYTES, message.bytes.length - HEAD_BYTES, UTF_8);
    }

    public InputChannelID stream() {
        return InputChannelID.fromByteBuf(Unpooled.wrappedBuffer(bytes));
    }

    public void deliverTo(Handler handler) {
        ByteBuf in = Unpooled.wrappedBuffer(bytes).skipBytes(HEAD_BYTES - 1);
        byte kind = in.readByte();
        if (kind == REQUEST) {
            boolean consumes = in.readBoolean();
            List<Wanted> inputs = new ArrayList<>(in.readableBytes() / Wanted.BYTES);
            while (in.isReadable()) {
                inputs.add(Wanted.readFrom(in));
            }
            handler.onRequest(inputs, consumes);
        } else if (kind == CONFIRMATION) {
            handler.onConfirmation(in.readInt());
        } else {
            handler.onPing();
        }
    }

    @Override
    public void write(DataOutputView out) throws IOException {
        Protocol.writeVersion(out);
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    @Override
    public void read(DataInputView in) throws IOException {
        Protocol.readVersion(in);
        bytes = new byte[in.readInt()];
        in.readFully(bytes);
    }
}
