package io.spillway.flink.consume;

import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;
import org.apache.flink.runtime.throughput.ThroughputCalculator;
import org.apache.flink.util.clock.SystemClock;
import org.jspecify.annotations.Nullable;

/**
 * What Flink's channels, input gauges and updates take in place of a {@link StreamGate}. It is
 * never read. It has the gate's share of the network pool, and lists the channels that hold some.
 */
final class InnerGate extends SingleInputGate {
    final Set<InputChannel> holders = ConcurrentHashMap.newKeySet();
    private final Inputs inputs;
    private final TaskInputs task;
    private final Runnable wake;

    InnerGate(int gateIndex, Inputs inputs, TaskInputs task, Runnable wake) {
        super(
                task.name(),
                gateIndex,
                inputs.result,
                inputs.type,
                /* numberOfInputChannels= */ 1,
                (result, partition, answer) -> {},
                () -> task.netty.getNetworkBufferPool().createBufferPool(1, 1),
                /* bufferDecompressor= */ null,
                task.netty.getNetworkBufferPool(),
                /* segmentSize= */ 1,
                new ThroughputCalculator(SystemClock.getInstance()),
                /* bufferDebloater= */ null);
        this.inputs = inputs;
        this.task = task;
        this.wake = wake;
    }

    /** Asks for what Flink would give a gate of as many channels. It does not wait for them. */
    void reserve(int streams) throws IOException {
        NettyShuffleEnvironmentConfiguration flink = task.netty.getConfiguration();
        int own = streams * flink.networkBuffersPerChannel();
        int least = Math.min(own + 1, flink.maxRequiredBuffersPerGate().orElse(own + 1));
        int most = Math.max(least, own + flink.floatingNetworkBuffersPerGate());
        setBufferPool(task.netty.getNetworkBufferPool().createBufferPool(least, most));
    }

    /**
     * A stream that holds nothing gets a buffer even if the pool has none. It then never waits for
     * another task, or for what a frozen host holds.
     */
    @Nullable Buffer take(boolean holdsNothing) {
        Buffer pooled = getBufferPool().requestBuffer();
        return pooled == null && holdsNothing ? task.backend.buffers.take() : pooled;
    }

    @Override
    public void updateInputChannel(ResourceID own, NettyShuffleDescriptor known) {
        inputs.update(known);
        wake.run();
    }

    @Override
    public Iterable<InputChannel> inputChannels() {
        return holders;
    }
}
