package io.spillway.flink;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.event.RuntimeEvent;

/**
 * Opens each channel that carries Spillway's frames, or reports that its view has failed. It is
 * public only because Flink creates it by reflection.
 *
 * <p>A consumer without Spillway would take frames for the start of a huge record, and finish with
 * rows missing. So this event refuses to be read in a process where Spillway is not switched on.
 */
public final class SpillwayEvent extends RuntimeEvent {
    private static final int VERSION = 1;

    /** Keeps a text within what {@code writeUTF} takes. */
    private static final int MAX_TEXT_LENGTH = 16 << 10;

    // Not a thread-local, because Netty's threads parse events too.
    private static final AtomicInteger RUNNING_ENVIRONMENTS = new AtomicInteger();

    private boolean isFailure;
    private boolean asksAboutRereads;
    private String text = "";

    /** For Flink's deserializer. */
    public SpillwayEvent() {}

    private SpillwayEvent(boolean isFailure, boolean asksAboutRereads, String text) {
        this.isFailure = isFailure;
        this.asksAboutRereads = asksAboutRereads;
        this.text = text.substring(0, Math.min(text.length(), MAX_TEXT_LENGTH));
    }

    static SpillwayEvent opening(String host, boolean asksAboutRereads) {
        return new SpillwayEvent(false, asksAboutRereads, host);
    }

    static SpillwayEvent failure(String message) {
        return new SpillwayEvent(true, false, message);
    }

    static void environmentStarted() {
        RUNNING_ENVIRONMENTS.incrementAndGet();
    }

    static void environmentClosed() {
        RUNNING_ENVIRONMENTS.decrementAndGet();
    }

    boolean isFailure() {
        return isFailure;
    }

    /** Whether the view waits for the answer that {@link Rereads} describes. */
    boolean asksAboutRereads() {
        return asksAboutRereads;
    }

    /** A failure's message, or else the producer's host. */
    String text() {
        return text;
    }

    @Override
    public void write(DataOutputView out) throws IOException {
        out.writeByte(VERSION);
        out.writeBoolean(isFailure);
        out.writeBoolean(asksAboutRereads);
        out.writeUTF(text);
    }

    @Override
    public void read(DataInputView in) throws IOException {
        if (RUNNING_ENVIRONMENTS.get() == 0) {
            throw new IOException(
                    "This data was written by Spillway, which is not switched on in this TaskManager."
                            + " Set shuffle-service-factory.class to "
                            + SpillwayShuffleServiceFactory.class.getName()
                            + " on every TaskManager, or on none.");
        }
        int version = in.readUnsignedByte();
        if (version != VERSION) {
            throw new IOException(
                    "The producer speaks Spillway's format version "
                            + version
                            + ", and this TaskManager version "
                            + VERSION
                            + ". Put the same Spillway jar on every TaskManager.");
        }
        isFailure = in.readBoolean();
        asksAboutRereads = in.readBoolean();
        text = in.readUTF();
    }
}
