package io.spillway.flink.consume;

import io.spillway.flink.backend.Outflow;
import java.io.IOException;
import org.apache.flink.runtime.io.network.buffer.Buffer;

/** The inputs on a gate's own TaskManager, straight from the store. */
final class LocalSource implements Source, Feeder {
    private final int[] channels;
    private final TaskInputs task;
    private final Outflow outflow;
    private boolean hasEnded;

    LocalSource(int[] channels, Inputs inputs, TaskInputs task, Runnable wake) throws IOException {
        this.channels = channels;
        this.task = task;
        outflow =
                new Outflow(
                        task.backend,
                        inputs.wanted(channels),
                        inputs.areConsumed(task.reruns),
                        wake);
    }

    @Override
    public boolean poll(Arrivals arrivals) throws IOException {
        if (hasEnded) {
            return false;
        }
        Buffer buffer = outflow.poll();
        if (buffer != null) {
            task.metrics.getNumBytesInLocalCounter().inc(buffer.getSize());
            task.metrics.getNumBuffersInLocalCounter().inc();
            arrivals.onBuffer(this, buffer);
        } else if (outflow.isDone()) {
            hasEnded = true;
            arrivals.onEnd(this);
        }
        return buffer != null;
    }

    @Override
    public int[] channels() {
        return channels;
    }

    @Override
    public String host() {
        return task.backend.host;
    }

    @Override
    public void confirm(int ends) {
        outflow.confirm(ends);
    }

    @Override
    public void abandon() {
        hasEnded = true;
        outflow.close();
    }

    @Override
    public void close() {
        outflow.close();
    }
}
