package io.spillway.it.spi;

import io.spillway.testkit.spi.Output;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.flink.runtime.event.AbstractEvent;

/** A random run of records, broadcast records and events, which can be played to any output. */
final class Script {
    static final int EVERY_SUBPARTITION = -1;

    /** An item is a record, as a {@link ByteBuffer}, or an event. */
    record Step(int position, int target, Object item) {}

    private static final int TOTAL_BYTES = 1 << 19;
    private static final int MAX_STEPS = 3000;

    private final SplittableRandom random;
    private final int segmentBytes;
    private final List<Step> steps = new ArrayList<>();
    private final Map<Object, Step> stepOfItem = new HashMap<>();

    /** With {@code onlyBroadcasts}, the script suits the result of a broadcast exchange. */
    Script(SplittableRandom random, int subpartitions, int segmentBytes, boolean onlyBroadcasts) {
        this.random = random;
        this.segmentBytes = segmentBytes;
        // Flink starts a region at each change between unicast and broadcast, so keep those few.
        double broadcastShare = onlyBroadcasts ? 1 : pick(0.0, 0.002, 0.02);
        double eventShare = pick(0.0, 0.001, 0.005);
        int skew = pick(1, 1, 4);
        int stepLimit = pick(0, 1, 50, MAX_STEPS, MAX_STEPS, MAX_STEPS, MAX_STEPS, MAX_STEPS);
        long bytes = 0;
        while (bytes < TOTAL_BYTES && steps.size() < stepLimit) {
            if (random.nextDouble() < eventShare) {
                add(EVERY_SUBPARTITION, new NumberedEvent(steps.size(), pick(0, 10, 3000)));
            } else if (random.nextDouble() < broadcastShare) {
                bytes += (long) Math.min(subpartitions, 16) * addRecord(EVERY_SUBPARTITION);
            } else {
                bytes += addRecord((int) (subpartitions * Math.pow(random.nextDouble(), skew)));
            }
        }
    }

    void playTo(Output output) throws IOException {
        for (Step step : steps) {
            if (step.item() instanceof AbstractEvent event) {
                output.partition().broadcastEvent(event, false);
            } else if (step.target() == EVERY_SUBPARTITION) {
                output.broadcast(((ByteBuffer) step.item()).array());
            } else {
                output.emit(((ByteBuffer) step.item()).array(), step.target());
            }
        }
        output.finish();
    }

    boolean broadcastsRecords() {
        return steps.stream()
                .anyMatch(
                        step ->
                                step.target() == EVERY_SUBPARTITION
                                        && step.item() instanceof ByteBuffer);
    }

    boolean hasEventsBackToBack() {
        return IntStream.range(1, steps.size())
                .anyMatch(index -> isEvent(index - 1) && isEvent(index));
    }

    private boolean isEvent(int position) {
        return steps.get(position).item() instanceof AbstractEvent;
    }

    /** The step that wrote an item; null for records too short to tell apart. */
    Step stepOf(Object item) {
        return stepOfItem.get(item);
    }

    private int addRecord(int target) {
        byte[] record = content(length());
        if (record.length >= Integer.BYTES) {
            add(target, ByteBuffer.wrap(record).putInt(0, steps.size()));
        } else {
            steps.add(new Step(steps.size(), target, ByteBuffer.wrap(record)));
        }
        return record.length;
    }

    private void add(int target, Object item) {
        Step step = new Step(steps.size(), target, item);
        steps.add(step);
        stepOfItem.put(item, step);
    }

    private int length() {
        int draw = random.nextInt(1000);
        if (draw < 2) {
            return random.nextInt(Math.min(20 * segmentBytes, TOTAL_BYTES / 2));
        } else if (draw < 6) {
            // Around the point at which a record, with its headers, stops fitting one buffer.
            return segmentBytes - random.nextInt(-8, 80);
        }
        return random.nextInt(draw < 100 ? 8 : 300);
    }

    /** Bytes for each of the codecs: zeros, sparse rows, repeats, or noise. */
    private byte[] content(int length) {
        byte[] bytes = new byte[length];
        // The kind changes in runs, so that whole frames are of one kind.
        int kind = steps.size() / 700 + random.nextInt(20) / 19;
        for (int index = 0; index < length; index++) {
            bytes[index] =
                    switch (kind % 4) {
                        case 0 -> (byte) (index % 8 < 2 ? random.nextInt() : 0);
                        case 1 -> (byte) random.nextInt();
                        case 2 -> (byte) ('a' + index % 13);
                        default -> 0;
                    };
        }
        return bytes;
    }

    private double pick(double... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private int pick(int... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
