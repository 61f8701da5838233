package io.spillway.it.spi;

import static java.util.function.Function.identity;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.OutputSpec;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.metrics.groups.TaskIOMetricGroup;
import org.apache.flink.runtime.metrics.groups.UnregisteredMetricGroups;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Plays one script to Flink's shuffle and to Spillway, and compares all that a job can see. */
class DifferentialTest {
    private static final List<String> CODECS = List.of("auto", "fast", "small", "none");
    private static final int[] SEGMENT_BYTES = {32 << 10, 4 << 10, 64 << 10};
    private static final int[] SUBPARTITIONS = {1, 2, 7, 33, 120};
    private static final int[] WRITE_BUFFERS = {2, 5, 16, 64};
    private static final int RANGES_PER_SCRIPT = 2;

    private static final List<Object> CLOSING_EVENTS =
            List.of(new EndOfData(StopMode.DRAIN), EndOfPartitionEvent.INSTANCE);

    /** Every combination of route, codec and segment size. */
    private static final int COMBINATIONS =
            Route.values().length * CODECS.size() * SEGMENT_BYTES.length;

    @RegisterExtension final Nodes nodes = new Nodes();

    private record Written(Output output, ShuffleNode consumer, TaskIOMetricGroup metrics) {
        /** What each channel gives before the events that must close it. */
        List<List<Object>> read(int first, int last) throws IOException, InterruptedException {
            List<List<Object>> channels = new ArrayList<>();
            for (List<Object> items :
                    Received.all(consumer.openGate(output, first, last)).channels()) {
                int end = items.size() - CLOSING_EVENTS.size();
                assertThat(items.subList(end, items.size())).isEqualTo(CLOSING_EVENTS);
                channels.add(items.subList(0, end));
            }
            return channels;
        }

        /**
         * Flink 2 garbles a broadcast record that spans buffers when it is read through a range: it
         * repeats each buffer, not the record. Its single subpartitions still say what is right.
         */
        List<List<Object>> readOneByOne(int first, int last)
                throws IOException, InterruptedException {
            List<List<Object>> channels = new ArrayList<>();
            for (int subpartition = first; subpartition <= last; subpartition++) {
                channels.addAll(read(subpartition, subpartition));
            }
            return channels;
        }

        long[] subpartitionBytes() {
            return output.partition()
                    .getResultPartitionBytes()
                    .createSnapshot()
                    .getSubpartitionBytes();
        }
    }

    static IntStream seeds() {
        IntStream withEventsBackToBack = IntStream.of(899, 1170);
        return IntStream.concat(IntStream.range(0, COMBINATIONS), withEventsBackToBack);
    }

    static IntStream moreSeeds() {
        return IntStream.range(COMBINATIONS, 30 * COMBINATIONS);
    }

    @Tag("soak")
    @ParameterizedTest(name = "seed {0}")
    @MethodSource("moreSeeds")
    void agreesWithFlinkOnManyMoreScripts(int seed) throws Exception {
        agreesWithFlink(seed);
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void agreesWithFlink(int seed) throws Exception {
        SplittableRandom random = new SplittableRandom(seed);
        Route route = Route.values()[seed % Route.values().length];
        String codec = CODECS.get(seed / Route.values().length % CODECS.size());
        int segmentBytes = SEGMENT_BYTES[seed % SEGMENT_BYTES.length];
        Map<String, String> shared =
                Map.of(
                        NodeOptions.SEGMENT_SIZE, segmentBytes + "b",
                        NodeOptions.NETWORK_MEMORY, 256 * segmentBytes + "b",
                        NodeOptions.MIN_WRITE_BUFFERS, "" + pick(random, WRITE_BUFFERS),
                        Nodes.REQUIRED_GATE_BUFFERS, random.nextBoolean() ? "1" : "1000");
        Pair flink = nodes.start(route, Nodes.FLINK.with(shared));
        Pair spillway =
                nodes.start(route, Nodes.SPILLWAY.with(shared).with("spillway.codec", codec));

        try {
            compareOneScript(random, segmentBytes, flink, spillway);
            assertThat(spillway.producer().gauge("storedBytesRead")).isPositive();
            spillway.assertNothingLeft();
        } catch (Exception | AssertionError e) {
            String setting = route + ", " + codec + ", " + shared;
            throw new AssertionError("Seed " + seed + " failed, with " + setting, e);
        }
    }

    @ParameterizedTest(name = "seed {0}")
    @ValueSource(ints = {0, 1, 2, 3})
    void agreesWithFlinkOnManyProducersOnSeveralHosts(int seed) throws Exception {
        SplittableRandom random = new SplittableRandom(seed);
        int subpartitions = pick(random, new int[] {2, 7, 33});
        int first = random.nextInt(subpartitions);
        NodeOptions ours =
                Nodes.SPILLWAY
                        .with(Nodes.REQUIRED_GATE_BUFFERS, seed % 2 == 0 ? 1 : 1000)
                        .with("spillway.codec", CODECS.get(seed));
        ShuffleNode flink = nodes.start(Nodes.FLINK);
        List<ShuffleNode> hosts = new ArrayList<>();
        for (int host = 0; host < 4; host++) {
            hosts.add(nodes.start(ours));
        }
        List<Output> expected = new ArrayList<>();
        List<Output> actual = new ArrayList<>();
        for (int producer = 0; producer < 40; producer++) {
            Script script = new Script(random, subpartitions, 32 << 10, false);
            expected.add(flink.createOutput(subpartitions));
            actual.add(hosts.get(random.nextInt(hosts.size())).createOutput(subpartitions));
            script.playTo(expected.get(producer));
            script.playTo(actual.get(producer));
        }

        // The first gate has to meet the hosts, and the second knows them.
        for (int subpartition : new int[] {first, 0}) {
            Received oracle =
                    Received.all(
                            flink.openGate(new GateSpec(expected, subpartition, subpartition)));
            Received received =
                    Received.all(
                            hosts.get(0)
                                    .openGate(new GateSpec(actual, subpartition, subpartition)));
            assertThat(received.channels()).isEqualTo(oracle.channels());
        }
        actual.forEach(Output::release);
        hosts.forEach(host -> new Pair(host, hosts.get(0)).assertNothingLeft());
    }

    private static void compareOneScript(
            SplittableRandom random, int segmentBytes, Pair flink, Pair spillway) throws Exception {
        int subpartitions = pick(random, SUBPARTITIONS);
        ResultPartitionType type =
                random.nextInt(4) == 0
                        ? ResultPartitionType.BLOCKING_PERSISTENT
                        : ResultPartitionType.BLOCKING;
        OutputSpec spec = new OutputSpec(type, subpartitions, random.nextInt(8) == 0);
        Script script = new Script(random, subpartitions, segmentBytes, spec.broadcast());
        // Over the network, Flink 2 delivers the first of two adjacent events in place of both.
        Pair trusted =
                script.hasEventsBackToBack() ? new Pair(flink.producer(), flink.producer()) : flink;
        Written oracle = write(script, spec, trusted);
        Written ours = write(script, spec, spillway);

        assertThat(ours.subpartitionBytes()).isEqualTo(oracle.subpartitionBytes());
        assertThat(ours.metrics().getNumBytesOutCounter().getCount())
                .isEqualTo(oracle.metrics().getNumBytesOutCounter().getCount());
        // Of a wide partition, a sample; the ranges cover the rest.
        for (int index = 0; index < subpartitions; index += 1 + subpartitions / 10) {
            assertThat(ours.read(index, index))
                    .as("subpartition %d of %d", index, subpartitions)
                    .isEqualTo(oracle.read(index, index));
        }
        for (int range = 0; range < RANGES_PER_SCRIPT; range++) {
            int first = range == 0 ? 0 : random.nextInt(subpartitions);
            int last = range == 0 ? subpartitions - 1 : random.nextInt(first, subpartitions);
            List<List<Object>> channels = ours.read(first, last);
            List<List<Object>> expected =
                    script.broadcastsRecords()
                            ? oracle.readOneByOne(first, last)
                            : oracle.read(first, last);
            assertThat(counts(channels))
                    .as("subpartitions %d to %d", first, last)
                    .isEqualTo(counts(expected));
            for (List<Object> items : channels) {
                assertOrderWithinRange(script, items, (last - first + 1) / channels.size());
            }
        }
        oracle.output().release();
        ours.output().release();
    }

    private static Written write(Script script, OutputSpec spec, Pair pair) throws IOException {
        Output output = pair.producer().createOutput(spec);
        TaskIOMetricGroup metrics =
                UnregisteredMetricGroups.createUnregisteredTaskMetricGroup().getIOMetricGroup();
        output.partition().setMetricGroup(metrics);
        script.playTo(output);
        return new Written(output, pair.consumer(), metrics);
    }

    /**
     * A range may interleave its subpartitions in any way. But each keeps its own order, so a
     * record follows the first copy of every earlier broadcast, and precedes the last copy of every
     * later one.
     */
    private static void assertOrderWithinRange(Script script, List<Object> items, int width) {
        Map<Integer, Integer> lastPositionOfTarget = new HashMap<>();
        Map<Integer, Integer> copies = new HashMap<>();
        int latestUnicast = -1;
        int latestBegunBroadcast = -1;
        int latestEndedBroadcast = -1;
        for (Object item : items) {
            Script.Step step = script.stepOf(item);
            if (step == null) {
                continue;
            }
            int position = step.position();
            if (step.target() != Script.EVERY_SUBPARTITION) {
                assertThat(position)
                        .isGreaterThan(lastPositionOfTarget.getOrDefault(step.target(), -1))
                        .isGreaterThan(latestEndedBroadcast);
                lastPositionOfTarget.put(step.target(), position);
                latestUnicast = Math.max(latestUnicast, position);
                continue;
            }
            int copy = copies.merge(position, 1, Integer::sum);
            if (copy == 1) {
                assertThat(position).isGreaterThan(Math.max(latestUnicast, latestBegunBroadcast));
                latestBegunBroadcast = position;
            }
            if (copy == width) {
                assertThat(position).isGreaterThan(latestEndedBroadcast);
                latestEndedBroadcast = position;
            }
        }
    }

    private static Map<Object, Long> counts(List<List<Object>> channels) {
        return channels.stream().flatMap(List::stream).collect(groupingBy(identity(), counting()));
    }

    private static int pick(SplittableRandom random, int[] choices) {
        return choices[random.nextInt(choices.length)];
    }
}
