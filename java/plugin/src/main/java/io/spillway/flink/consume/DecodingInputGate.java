package io.spillway.flink.consume;

import io.spillway.Decoder;
import io.spillway.ReleasePolicy;
import io.spillway.SpillwayException;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.release.Reruns;
import io.spillway.flink.wire.Greeting;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.runtime.io.network.partition.PartitionNotFoundException;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.jspecify.annotations.Nullable;

/**
 * Verifies and decodes frames on the consumer's thread, and turns each failure of the data into the
 * exception that makes Flink run the producer again. A channel that does not open with a {@link
 * Greeting} comes from Flink's own shuffle, and passes untouched.
 */
abstract class DecodingInputGate extends ForwardingInputGate {
    private final Backend backend;
    private final Reruns reruns;
    private final FrameDecoding decoding;
    private final @Nullable Stream[] streams;

    /** The channel whose frames are being decoded. */
    private int currentChannel;

    private static final class Stream {
        final Decoder decoder = new Decoder();
        final String host;

        Stream(String host) {
            this.host = host;
        }
    }

    DecodingInputGate(SingleInputGate gate, Backend backend, Reruns reruns) {
        super(gate);
        this.backend = backend;
        this.reruns = reruns;
        this.decoding = new FrameDecoding(backend);
        this.streams = new Stream[gate.getNumberOfInputChannels()];
    }

    @Override
    public Optional<BufferOrEvent> getNext() throws IOException, InterruptedException {
        return next(true);
    }

    @Override
    public Optional<BufferOrEvent> pollNext() throws IOException, InterruptedException {
        return next(false);
    }

    /** The inner gate is asked only when no frames are held, so its events keep their place. */
    private Optional<BufferOrEvent> next(boolean blocks) throws IOException, InterruptedException {
        if (decoding.hasFrames()) {
            return Optional.of(decodeNext());
        }
        while (true) {
            Optional<BufferOrEvent> polled = pollInner(blocks);
            if (polled.isEmpty()) {
                return polled;
            }
            BufferOrEvent item = polled.get();
            int channel = item.getChannelInfo().getInputChannelIdx();
            Stream stream = streams[channel];
            if (item.isBuffer() && stream != null) {
                currentChannel = channel;
                decoding.accept(item, stream.decoder);
                return Optional.of(decodeNext());
            }
            if (!(item.getEvent() instanceof Greeting)) {
                return polled;
            }
            Greeting event = (Greeting) item.getEvent();
            if (event.isFailure()) {
                ResultPartitionID partition = gate.getChannel(channel).getPartitionId();
                throw event.isDamage()
                        ? reruns.afterDamage(partition, event.text(), null)
                        : Reruns.of(partition, event.text(), null);
            }
            streams[channel] = new Stream(event.text());
        }
    }

    private Optional<BufferOrEvent> pollInner(boolean blocks)
            throws IOException, InterruptedException {
        try {
            return blocks ? gate.getNext() : gate.pollNext();
        } catch (PartitionNotFoundException missing) {
            if (backend.releasePolicy == ReleasePolicy.SCHEDULER || !reruns.areSafe()) {
                throw missing;
            }
            String message =
                    Advice.lateReader(
                            "Partition " + missing.getPartitionId() + " was not found",
                            backend.releasePolicy);
            throw Reruns.of(missing.getPartitionId(), message, missing);
        }
    }

    private BufferOrEvent decodeNext() throws IOException {
        try {
            return decoding.decodeNext();
        } catch (SpillwayException.Damaged damage) {
            backend.metrics.checksumFailuresAtGates.increment();
            Stream stream = streams[currentChannel];
            String message =
                    Advice.damagedInTransit(stream == null ? "a producer" : stream.host, damage);
            throw reruns.afterDamage(
                    gate.getChannel(currentChannel).getPartitionId(), message, damage);
        }
    }

    @Override
    public CompletableFuture<?> getAvailableFuture() {
        return decoding.hasFrames() ? AVAILABLE : gate.getAvailableFuture();
    }

    @Override
    public boolean isAvailable() {
        return decoding.hasFrames() || gate.isAvailable();
    }

    @Override
    public boolean isApproximatelyAvailable() {
        return decoding.hasFrames() || gate.isApproximatelyAvailable();
    }

    @Override
    public void close() throws IOException {
        try {
            decoding.close();
        } finally {
            super.close();
        }
    }
}
