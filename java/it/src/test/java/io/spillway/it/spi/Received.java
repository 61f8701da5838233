package io.spillway.it.spi;

import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.Output;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.io.network.partition.consumer.InputChannel;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;

/** A consumer that keeps what each channel gives: records as {@link ByteBuffer}s, and events. */
final class Received implements AutoCloseable {
    private final Map<InputChannelInfo, List<Object>> items = new HashMap<>();
    private final InputGate gate;
    private final GateReader reader;

    Received(InputGate gate) {
        this.gate = gate;
        this.reader =
                new GateReader(
                        gate,
                        channel ->
                                (segment, offset, length) -> {
                                    byte[] record = new byte[length];
                                    segment.get(offset, record);
                                    itemsOf(channel).add(ByteBuffer.wrap(record));
                                },
                        (channel, event) -> itemsOf(channel).add(event));
    }

    /** Reads a gate to its end, and closes it, also after a failure. */
    static Received all(InputGate gate) throws IOException, InterruptedException {
        try (Received received = new Received(gate)) {
            return received.readRest();
        }
    }

    Received readOne() throws IOException, InterruptedException {
        reader.readOne();
        return this;
    }

    Received readRest() throws IOException, InterruptedException {
        reader.readAll();
        return this;
    }

    /**
     * Each channel's records and events. Flink 2 reads a range of subpartitions through one
     * channel, and Flink 1.20 through one channel each.
     */
    List<List<Object>> channels() {
        return inputChannels().map(channel -> itemsOf(channel.getChannelInfo())).toList();
    }

    /** The records of all channels, one channel after another. */
    List<ByteBuffer> records() {
        return recordsOf(inputChannels());
    }

    List<ByteBuffer> recordsFrom(Output output) {
        return recordsOf(
                inputChannels().filter(channel -> channel.getPartitionId().equals(output.id())));
    }

    @Override
    public void close() throws IOException {
        try {
            gate.close();
        } catch (Exception e) {
            throw new IOException("The gate did not close", e);
        }
    }

    private Stream<InputChannel> inputChannels() {
        return IntStream.range(0, gate.getNumberOfInputChannels()).mapToObj(gate::getChannel);
    }

    private List<ByteBuffer> recordsOf(Stream<InputChannel> channels) {
        return channels.flatMap(channel -> itemsOf(channel.getChannelInfo()).stream())
                .filter(ByteBuffer.class::isInstance)
                .map(ByteBuffer.class::cast)
                .toList();
    }

    private List<Object> itemsOf(InputChannelInfo channel) {
        return items.computeIfAbsent(channel, absent -> new ArrayList<>());
    }
}
