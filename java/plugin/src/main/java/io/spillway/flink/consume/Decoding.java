package io.spillway.flink.consume;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;

import io.spillway.StreamReceiver;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.InputFigures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.flink.runtime.checkpoint.channel.InputChannelInfo;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.buffer.NetworkBuffer;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.jspecify.annotations.Nullable;

/** Turns the buffers that arrive, one at a time, into what Flink's own gate would give the task. */
final class Decoding implements Arrivals, AutoCloseable {
    private static final int END_EVENT_BYTES = Integer.BYTES;

    private final int gateIndex;
    private final Backend backend;
    private final InputFigures figures;
    private final ChannelEnds ends;
    private final Failures failures;
    private final StreamReceiver receiver;
    private final @Nullable CopySource copies;

    private @Nullable Arrival arrival;

    /** What the last call of the receiver decoded. The task gets slices of it. */
    private @Nullable NetworkBuffer output;

    private int deliveries;
    private int nextDelivery;
    private int nextOffset;
    private int unconfirmedEnds;

    private static final class Arrival {
        final Source source;
        final Buffer buffer;
        final ByteBuffer rest;

        Arrival(Source source, Buffer buffer) {
            this.source = source;
            this.buffer = buffer;
            this.rest = buffer.getNioBufferReadable();
        }
    }

    Decoding(
            int gateIndex,
            Inputs inputs,
            Backend backend,
            ChannelEnds ends,
            Failures failures,
            @Nullable CopySource copies)
            throws IOException {
        this.gateIndex = gateIndex;
        this.backend = backend;
        this.figures = inputs.figures;
        this.ends = ends;
        this.failures = failures;
        this.copies = copies;
        this.receiver = inputs.newReceiver();
    }

    @Override
    public void onBuffer(Source source, Buffer buffer) {
        arrival = new Arrival(source, buffer);
        figures.storedBytes += buffer.getSize();
        figures.bytesFromCopy += source.equals(copies) ? buffer.getSize() : 0;
    }

    @Override
    public void onEnd(Source source) throws IOException {
        for (int channel : source.channels()) {
            if (isAwaitedFrom(source, channel)) {
                onLost(
                        source,
                        failures.garbled(source, channel, "the stream ended before the data did"));
                return;
            }
        }
    }

    private boolean isAwaitedFrom(Source source, int channel) {
        return !ends.isFinished(channel)
                && (copies == null || copies.has(channel) == source.equals(copies));
    }

    @Override
    public void onLost(Source source, IOException failure) throws IOException {
        // A host that has sent everything is not missed.
        if (Arrays.stream(source.channels()).anyMatch(channel -> isAwaitedFrom(source, channel))) {
            switchToCopies(source, Failures.channelsOf(source), failure, false);
        }
        source.abandon();
    }

    void startFromCopies(int[] channels) {
        Objects.requireNonNull(copies)
                .takeOver(
                        Arrays.stream(channels).boxed().collect(toList()),
                        receiver::position,
                        "a TaskManager",
                        new IOException(
                                "after the JobManager's failover, no TaskManager has reported these partitions"));
    }

    private void switchToCopies(
            Source source, List<Integer> channels, IOException failure, boolean areElsewhere)
            throws IOException {
        if (copies == null || source.equals(copies) || !(areElsewhere || copies.hasAll())) {
            throw failure;
        }
        if (areElsewhere) {
            copies.noteMovedForSpace(channels);
        }
        copies.takeOver(channels, receiver::position, source.host(), failure);
    }

    /** Null once all that has arrived is handed over. */
    @Nullable BufferOrEvent next() throws IOException {
        BufferOrEvent item = null;
        while (item == null && arrival != null) {
            Arrival current = arrival;
            if (nextDelivery == deliveries) {
                decodeMore(current);
            }
            item = deliver(current);
            if (nextDelivery == deliveries) {
                endBatch(current);
            }
        }
        return item;
    }

    private void decodeMore(Arrival current) throws IOException {
        dropOutput();
        NetworkBuffer fresh = backend.buffers.take();
        output = fresh;
        boolean isLocal = current.source instanceof LocalSource;
        deliveries =
                receiver.decode(
                        current.rest, isLocal, fresh.getNioBuffer(0, fresh.getMaxCapacity()));
        nextDelivery = 0;
        nextOffset = 0;
    }

    /** At once, since a task that has had its last end asks no more. */
    private void endBatch(Arrival current) {
        dropOutput();
        if (unconfirmedEnds > 0) {
            current.source.confirm(unconfirmedEnds);
            unconfirmedEnds = 0;
        }
        if (!current.rest.hasRemaining()) {
            dropArrival();
        }
    }

    private @Nullable BufferOrEvent deliver(Arrival current) throws IOException {
        StreamReceiver.Kind kind = receiver.kind(nextDelivery);
        int channel = receiver.channel(nextDelivery);
        int offset = nextOffset;
        int bytes = receiver.bytes(nextDelivery);
        NetworkBuffer decoded = Objects.requireNonNull(output);
        nextDelivery++;
        nextOffset += bytes;
        if (kind == StreamReceiver.Kind.RECORDS) {
            backend.metrics.rawBytesDecoded.add(bytes);
            figures.rawBytes += bytes;
            Buffer records = decoded.readOnlySlice(offset, bytes).retainBuffer();
            return new BufferOrEvent(records, infoOf(channel), true, false);
        }
        if (kind == StreamReceiver.Kind.END || kind == StreamReceiver.Kind.END_TO_CONFIRM) {
            unconfirmedEnds += kind == StreamReceiver.Kind.END ? 0 : 1;
            if (copies != null) {
                copies.noteEnd(channel);
            }
            return eventFor(channel, EndOfPartitionEvent.INSTANCE, END_EVENT_BYTES);
        }
        ByteBuffer content = decoded.getNioBuffer(offset, bytes);
        if (kind != StreamReceiver.Kind.EVENT) {
            onFailure(current, kind, channel, UTF_8.decode(content).toString());
            return null;
        }
        AbstractEvent event =
                EventSerializer.fromSerializedEvent(
                        content, SingleInputGate.class.getClassLoader());
        // The task hears of the partition's end when the totals behind it have been checked.
        boolean waits =
                event instanceof EndOfPartitionEvent
                        || (event instanceof EndOfData && !ends.isLastEndOfData(channel));
        return waits ? null : eventFor(channel, event, bytes);
    }

    private BufferOrEvent eventFor(int channel, AbstractEvent event, int bytes) {
        ends.note(channel, event);
        return new BufferOrEvent(
                event, false, infoOf(channel), !ends.areAllFinished(), bytes, false);
    }

    private InputChannelInfo infoOf(int channel) {
        return new InputChannelInfo(gateIndex, channel);
    }

    private void onFailure(Arrival current, StreamReceiver.Kind kind, int channel, String message)
            throws IOException {
        Source source = current.source;
        if (kind == StreamReceiver.Kind.GARBLED) {
            unconfirmedEnds = 0;
            onLost(source, failures.garbled(source, suspect(source, channel), message));
            return;
        }
        List<Integer> channels = new ArrayList<>(List.of(channel));
        // A host puts all that it knows to be missing at the start of its stream.
        while (nextDelivery < deliveries || current.rest.hasRemaining()) {
            if (nextDelivery == deliveries) {
                decodeMore(current);
            }
            if (receiver.kind(nextDelivery) != kind) {
                break;
            }
            channels.add(receiver.channel(nextDelivery));
            nextOffset += receiver.bytes(nextDelivery++);
        }
        switchToCopies(
                source,
                channels,
                failures.of(kind, source, channels, message),
                kind == StreamReceiver.Kind.ELSEWHERE);
    }

    /** The damage may be in the channel's very number. */
    private int suspect(Source source, int named) {
        int[] channels = source.channels();
        if (Arrays.binarySearch(channels, named) >= 0) {
            return named;
        }
        return Arrays.stream(channels)
                .filter(channel -> isAwaitedFrom(source, channel))
                .findFirst()
                .orElse(channels[0]);
    }

    private void dropOutput() {
        if (output != null) {
            output.recycleBuffer();
            output = null;
        }
    }

    private void dropArrival() {
        if (arrival != null) {
            arrival.buffer.recycleBuffer();
            arrival = null;
        }
    }

    @Override
    public void close() {
        dropOutput();
        dropArrival();
        receiver.close();
    }
}
