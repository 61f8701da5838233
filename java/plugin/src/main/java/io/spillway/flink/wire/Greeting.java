package io.spillway.flink.wire;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.event.RuntimeEvent;

/**
 * Opens each channel that carries Spillway's frames, or reports that its view has failed.
 *
 * <p>A consumer without Spillway would take frames for the start of a huge record, and finish with
 * rows missing. So this event refuses to be read in a process where Spillway is not switched on.
 */
@Internal
public abstract class Greeting extends RuntimeEvent {
    private static final int VERSION = 2;

    /** Keeps a text within what {@code writeUTF} takes. */
    private static final int MAX_TEXT_LENGTH = 16 << 10;

    // Not a thread-local, because Netty's threads parse events too.
    private static final AtomicInteger RUNNING_ENVIRONMENTS = new AtomicInteger();

    private boolean isFailure;
    private boolean isDamage;
    private String text = "";

    /** Makes this the opening of a channel. */
    public Greeting opening(String host) {
        this.text = host.substring(0, Math.min(host.length(), MAX_TEXT_LENGTH));
        return this;
    }

    /** Makes this the report of a failure. */
    public Greeting failure(String message, boolean isDamage) {
        this.isFailure = true;
        this.isDamage = isDamage;
        return opening(message);
    }

    public static void environmentStarted() {
        RUNNING_ENVIRONMENTS.incrementAndGet();
    }

    public static void environmentClosed() {
        RUNNING_ENVIRONMENTS.decrementAndGet();
    }

    public boolean isFailure() {
        return isFailure;
    }

    /** Whether the data should be there, and was not released. */
    public boolean isDamage() {
        return isDamage;
    }

    /** A failure's message, or else the producer's host. */
    public String text() {
        return text;
    }

    @Override
    public void write(DataOutputView out) throws IOException {
        out.writeByte(VERSION);
        out.writeBoolean(isFailure);
        out.writeBoolean(isDamage);
        out.writeUTF(text);
    }

    @Override
    public void read(DataInputView in) throws IOException {
        if (RUNNING_ENVIRONMENTS.get() == 0) {
            throw new IOException(
                    "This data was written by Spillway, which is not switched on in this TaskManager."
                            + " Set shuffle-service-factory.class to "
                            + "io.spillway.flink.SpillwayShuffleServiceFactory"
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
        isDamage = in.readBoolean();
        text = in.readUTF();
    }
}
