package io.spillway.flink.wire;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.event.RuntimeEvent;

/**
 * A host's first word on each channel, and its answer to a ping.
 *
 * <p>A consumer without Spillway would wait for data that it has not asked for. So this event
 * refuses to be read in a process where Spillway is not switched on.
 */
@Internal
public abstract class Greeting extends RuntimeEvent {
    // Not a thread-local, because Netty's threads parse events too.
    private static final AtomicInteger RUNNING_ENVIRONMENTS = new AtomicInteger();

    private String host = "";
    private String taskManagerId = "";

    /** {@code host} is for messages. */
    public Greeting from(String host, ResourceID taskManager) {
        this.host = host;
        this.taskManagerId = taskManager.getResourceIdString();
        return this;
    }

    public static void environmentStarted() {
        RUNNING_ENVIRONMENTS.incrementAndGet();
    }

    public static void environmentClosed() {
        RUNNING_ENVIRONMENTS.decrementAndGet();
    }

    public String host() {
        return host;
    }

    public boolean isFrom(ResourceID taskManager) {
        return taskManagerId.equals(taskManager.getResourceIdString());
    }

    @Override
    public void write(DataOutputView out) throws IOException {
        Protocol.writeVersion(out);
        out.writeUTF(host);
        out.writeUTF(taskManagerId);
    }

    @Override
    public void read(DataInputView in) throws IOException {
        if (RUNNING_ENVIRONMENTS.get() == 0) {
            throw new IOException(
                    "This data was written by Spillway, which is not switched on in this TaskManager."
                            + " Set shuffle-service-factory.class to"
                            + " io.spillway.flink.SpillwayShuffleServiceFactory on every"
                            + " TaskManager, or on none, and set no hybrid shuffle mode on any.");
        }
        Protocol.readVersion(in, "producer");
        host = in.readUTF();
        taskManagerId = in.readUTF();
    }
}
