package io.spillway;

import java.nio.ByteBuffer;

/**
 * Verifies and decodes the frames of one view, at the far end of any transport. It notices a frame
 * that is altered, lost, repeated or out of order. It holds nothing native, and is not thread-safe.
 */
public final class Decoder {
    private static final int MAX_FRAME_BYTES = 64 << 10;
    private static final int COUNT_BITS = 21;
    private static final int COUNT_MASK = (1 << COUNT_BITS) - 1;

    private long framesDecoded;

    /** Makes a decoder that expects a view's first frame. */
    public Decoder() {
        NativeLibrary.ensureLoaded();
    }

    /**
     * Decodes one or more frames, and moves both positions. Call it again while frames remain.
     *
     * @param frames whole frames, as {@link View#readFrames} delivered them
     * @param output with room for the store's frame size
     * @throws SpillwayException.Damaged if a frame cannot be trusted; no position has moved then
     * @throws SpillwayException if the library fails
     */
    public void decode(ByteBuffer frames, ByteBuffer output) throws SpillwayException {
        Buffers.checkWritable(output);
        ByteBuffer input = frames.isDirect() ? frames : startOf(frames);
        long counts =
                Native.decode(
                        framesDecoded,
                        Buffers.array(input),
                        input,
                        Buffers.offset(input),
                        input.remaining(),
                        Buffers.array(output),
                        output,
                        Buffers.offset(output),
                        output.remaining());
        framesDecoded += counts >>> (2 * COUNT_BITS);
        frames.position(frames.position() + ((int) (counts >>> COUNT_BITS) & COUNT_MASK));
        output.position(output.position() + ((int) counts & COUNT_MASK));
    }

    /** Heap bytes are copied, and a long input must not be copied again for each of its frames. */
    private static ByteBuffer startOf(ByteBuffer frames) {
        ByteBuffer start =
                frames.remaining() > MAX_FRAME_BYTES
                        ? frames.slice().limit(MAX_FRAME_BYTES)
                        : frames;
        return start.hasArray() ? start : ByteBuffer.wrap(Buffers.copyOf(start));
    }
}
