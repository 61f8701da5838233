package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.NodeOptions;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Damage to a file must reach the consumer as the one exception that reruns its producer. */
@ParameterizedClass
@EnumSource
class DamageTest {
    private static final int SUBPARTITIONS = 3;
    private static final int KIB_EACH = 400;

    @RegisterExtension final Nodes nodes = new Nodes();
    private final Route route;
    private Pair pair;
    private Sample sample;
    private Path file;

    DamageTest(Route route) {
        this.route = route;
    }

    @BeforeEach
    void writeAPartition() throws Exception {
        // Too little read memory to take in the whole file before a test damages it. Without
        // a codec, full frames are of one length.
        pair =
                nodes.start(
                        route,
                        SPILLWAY.with(NodeOptions.READ_MEMORY, "256k")
                                .with("spillway.codec", "none"));
        sample = Sample.write(pair.producer(), SUBPARTITIONS, KIB_EACH);
        file = pair.producer().files().list().get(0);
    }

    @Test
    void aFlippedBitNamesTheFileTheOffsetTheHostAndTheRemedy() throws Exception {
        long offset = Files.size(file) / 2;
        flipBit(offset, 0);

        String message = assertProducerReruns(readRest(openAll()));

        assertThat(message).contains(file.toString(), "restart-strategy.type");
        assertThat(message).contains(InetAddress.getLoopbackAddress().getHostAddress());
        long reported = Long.parseLong(message.replaceFirst("(?s).*?offset (\\d+).*", "$1"));
        assertThat(reported).isBetween(offset - (32 << 10), offset);
        assertThat(pair.producer().gauge("checksumFailures")).isOne();
    }

    @Test
    void noFlippedBitGivesAWrongRecord() throws Exception {
        SplittableRandom random = new SplittableRandom(route.ordinal());
        long size = Files.size(file);
        int failures = 0;
        for (int flip = 0; flip < 60; flip++) {
            // A third each in the first headers, anywhere, and in the index at the end.
            long offset =
                    switch (flip % 3) {
                        case 0 -> random.nextLong(128);
                        case 1 -> random.nextLong(size);
                        default -> size - 1 - random.nextLong(256);
                    };
            int bit = random.nextInt(Byte.SIZE);
            flipBit(offset, bit);
            try {
                Throwable failure = readRest(openAll());
                if (failure != null) {
                    assertThat(assertProducerReruns(failure)).contains(file.toString(), "offset");
                    failures++;
                }
            } catch (AssertionError e) {
                throw new AssertionError("With bit " + bit + " of byte " + offset + " flipped", e);
            }
            flipBit(offset, bit);
        }
        assertThat(failures).isGreaterThanOrEqualTo(20);
    }

    @Test
    void aFrameThatIsSwappedRepeatedDroppedOrForeignRerunsTheProducer() throws Exception {
        byte[] intact = Files.readAllBytes(file);
        Sample.write(pair.producer(), SUBPARTITIONS, KIB_EACH);
        Path twin =
                pair.producer().files().list().stream()
                        .filter(path -> !path.equals(file))
                        .findAny()
                        .orElseThrow();
        // The first two frames of the first subpartition: both full, so of one length.
        int first = firstFrame(intact);
        int length = frameBytes(intact, first);
        int second = first + length;
        assertThat(frameBytes(intact, second)).isEqualTo(length);

        ByteBuffer swapped = ByteBuffer.wrap(intact.clone());
        swapped.put(first, intact, second, length).put(second, intact, first, length);
        ByteBuffer repeated = ByteBuffer.wrap(intact.clone()).put(second, intact, first, length);
        ByteBuffer dropped = ByteBuffer.allocate(intact.length - length);
        dropped.put(intact, 0, first).put(intact, second, intact.length - second);
        ByteBuffer foreign = ByteBuffer.wrap(intact.clone());
        foreign.put(first, Files.readAllBytes(twin), first, length);

        for (ByteBuffer damaged : List.of(swapped, repeated, dropped, foreign)) {
            Files.write(file, damaged.array());
            assertThat(assertProducerReruns(readRest(openAll())))
                    .contains(file.toString(), "offset");
            // A mapping must not be in use while its file is rewritten.
            pair.assertIdle();
        }
        Files.write(file, intact);
        assertThat(readRest(openAll())).isNull();
    }

    @Test
    void aFileThatWasCutShortRerunsTheProducerAlsoOnceItIsDeleted() throws Exception {
        for (long length : new long[] {Files.size(file) / 2, 10, 0}) {
            cutTo(length);
            assertThat(assertProducerReruns(readRest(openAll()))).contains(file.toString());
        }
        Files.delete(file);
        assertThat(assertProducerReruns(readRest(openAll()))).contains(file.toString());
        sample.output().release();
        pair.assertNothingLeft();
    }

    @Test
    void aFileThatIsDeletedWhileItIsOpenIsReadToItsEndNowAndLater() throws Exception {
        Received consumer = openAll().readOne();

        Files.delete(file);

        assertThat(readRest(consumer)).isNull();
        sample.assertWhole(openAll().readRest(), 0, SUBPARTITIONS - 1);
    }

    @Test
    void aFileThatIsCutShortDuringAReadRerunsTheProducer() throws Exception {
        sample.output().release();
        pair.assertNoPartitions();
        sample = Sample.write(pair.producer(), SUBPARTITIONS, 5 * KIB_EACH);
        file = pair.producer().files().list().get(0);
        Received consumer = openAll().readOne();

        // Beyond what has been read ahead: a cut under a running copy would kill a mapping.
        cutTo(Files.size(file) * 3 / 4);

        assertThat(assertProducerReruns(readRest(consumer))).contains(file.toString());
    }

    @Test
    void theFailureNamesTheDamagedOneOfAGatesPartitions() throws Exception {
        Sample before = Sample.write(pair.producer(), SUBPARTITIONS, 100);
        Sample after = Sample.write(pair.producer(), SUBPARTITIONS, 100);
        flipBit(Files.size(file) / 2, 3);
        GateSpec three =
                new GateSpec(
                        List.of(before.output(), sample.output(), after.output()),
                        0,
                        SUBPARTITIONS - 1);

        assertProducerReruns(catchThrowable(() -> Received.all(pair.consumer().openGate(three))));
    }

    @Test
    void otherChannelsOnTheSameConnectionReadOn() throws Exception {
        Sample healthy = Sample.write(pair.producer(), 1, 2048);
        try (Received other = new Received(pair.consumer().openGate(healthy.output(), 0, 0))) {
            other.readOne();
            flipBit(Files.size(file) / 2, 0);
            assertProducerReruns(readRest(openAll()));
            other.readOne();
            cutTo(1000);
            assertProducerReruns(readRest(openAll()));
            other.readOne();
            Files.delete(file);
            assertProducerReruns(readRest(openAll()));

            healthy.assertWhole(other.readRest(), 0, 0);
        }
        pair.assertIdle();
    }

    private Received openAll() throws Exception {
        return new Received(pair.consumer().openGate(sample.output(), 0, SUBPARTITIONS - 1));
    }

    /** Returns the failure, or null. Either way, no record that arrived may be wrong. */
    private Throwable readRest(Received consumer) throws IOException {
        Throwable failure = catchThrowable(consumer::readRest);
        consumer.close();
        if (failure == null) {
            sample.assertWhole(consumer, 0, SUBPARTITIONS - 1);
        } else {
            sample.assertNoneWrong(consumer, 0, SUBPARTITIONS - 1);
        }
        return failure;
    }

    /** Returns the text that the job's failure would show. */
    private String assertProducerReruns(Throwable failure) {
        assertThat(failure)
                .isInstanceOfSatisfying(
                        PartitionException.class,
                        lost -> assertThat(lost.getPartitionId()).isEqualTo(sample.output().id()));
        return ExceptionUtils.stringifyException(failure);
    }

    /**
     * A frame's header has 16 bytes, with "SW" and the version at 4, and the payload's size at 12.
     */
    private static int firstFrame(byte[] file) {
        return new String(file, StandardCharsets.ISO_8859_1).indexOf("SW\2") - 4;
    }

    private static int frameBytes(byte[] file, int frame) {
        return 16 + ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN).getChar(frame + 12);
    }

    private void flipBit(long offset, int bit) throws IOException {
        try (RandomAccessFile damaged = new RandomAccessFile(file.toFile(), "rw")) {
            damaged.seek(offset);
            int value = damaged.read();
            damaged.seek(offset);
            damaged.write(value ^ (1 << bit));
        }
    }

    private void cutTo(long length) throws IOException {
        try (RandomAccessFile damaged = new RandomAccessFile(file.toFile(), "rw")) {
            damaged.setLength(length);
        }
    }
}
