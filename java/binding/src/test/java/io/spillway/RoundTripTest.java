package io.spillway;

import static io.spillway.Fixtures.consume;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RoundTripTest extends StoreTestBase {
    /** The ways to hold bytes. Each has other bytes before and behind them. */
    enum Memory {
        HEAP,
        DIRECT,
        READ_ONLY_HEAP,
        READ_ONLY_DIRECT;

        ByteBuffer writable(int length) {
            boolean isDirect = this == DIRECT || this == READ_ONLY_DIRECT;
            ByteBuffer whole =
                    isDirect
                            ? ByteBuffer.allocateDirect(length + 9)
                            : ByteBuffer.allocate(length + 9);
            return whole.position(3).slice().position(2).limit(2 + length).mark();
        }

        ByteBuffer of(byte[] bytes) {
            ByteBuffer buffer = writable(bytes.length).put(bytes).reset();
            return this == HEAP || this == DIRECT ? buffer : buffer.asReadOnlyBuffer();
        }
    }

    private static byte[] record(int length) {
        byte[] random = new byte[length / 2];
        new Random(length).nextBytes(random);
        return Arrays.copyOf(random, length);
    }

    @ParameterizedTest
    @EnumSource
    void recordsOfAnySizeKeepTheirOrder(Memory memory) throws IOException {
        int[] lengths = {0, 1, 4095, 4096, 7, 1 << 20, 0, 33_000, 100};
        try (Partition partition = store.createPartition(new PartitionOptions(2))) {
            for (int length : lengths) {
                ByteBuffer buffer = memory.of(record(length));
                partition.writer().write(1, buffer);
                assertThat(buffer.remaining()).isZero();
            }
            partition.writer().finish();

            assertThat(consume(partition, 0, 1)).isEmpty();
            assertThat(consume(partition, 1, 2))
                    .extracting(Item::bytes)
                    .containsExactlyElementsOf(
                            () ->
                                    Arrays.stream(lengths)
                                            .mapToObj(RoundTripTest::record)
                                            .iterator());
        }
    }

    @Test
    void broadcastsAndEventsReachEverySubpartitionInOrder() throws IOException {
        try (Partition partition = store.createPartition(new PartitionOptions(2))) {
            partition.writer().write(0, "first".getBytes(UTF_8));
            partition.writer().write(Writer.BROADCAST, "all".getBytes(UTF_8));
            partition.writer().writeEvent("mark".getBytes(UTF_8));
            partition.writer().write(1, "last".getBytes(UTF_8));
            partition.writer().finish();

            assertThat(consume(partition, 1, 2))
                    .extracting(
                            Item::content, Item::target, item -> new String(item.bytes(), UTF_8))
                    .containsExactly(
                            tuple(Content.RECORD, Writer.BROADCAST, "all"),
                            tuple(Content.EVENT, Writer.BROADCAST, "mark"),
                            tuple(Content.RECORD, 1, "last"));
            assertThat(consume(partition, 0, 2)).hasSize(6);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aViewThatMustNotWaitIsCalledBackWithEveryCodec(Codec codec) throws Exception {
        for (ReadMode mode : ReadMode.values()) {
            try (Store other = Store.open(new StoreOptions(folder).codec(codec).readMode(mode));
                    Partition partition = other.createPartition(new PartitionOptions(1))) {
                List<byte[]> written = new ArrayList<>();
                for (int index = 0; index < 3000; index++) {
                    written.add(record(index % 300));
                    partition.writer().write(0, written.get(index));
                }
                partition.writer().finish();

                List<byte[]> read = new ArrayList<>();
                Semaphore wakes = new Semaphore(0);
                int waits = 0;
                try (View view = partition.openView(0, 1, wakes::release)) {
                    Item item;
                    while ((item = view.readRecord(Wait.NEVER)).content() != Content.END) {
                        if (item.content() == Content.PENDING) {
                            waits++;
                            wakes.acquire();
                        } else {
                            read.add(item.bytes());
                        }
                    }
                }
                if (mode == ReadMode.MMAP) {
                    // Only I/O threads read from a mapping.
                    assertThat(waits).isPositive();
                }
                assertThat(Arrays.deepEquals(read.toArray(), written.toArray())).isTrue();
                Stats stats = other.stats();
                assertThat(stats.storedBytesWritten() < stats.rawBytesWritten())
                        .isEqualTo(codec != Codec.NONE);
                assertThat(stats.diskBytesInUse()).isEqualTo(stats.storedBytesWritten());
                assertThat(stats.storedBytesRead()).isBetween(1L, stats.storedBytesWritten());
                assertThat(stats.diskWaitNanos()).isPositive();
            }
        }
    }

    private byte[] framesOf(byte[] record, Memory memory) throws IOException {
        PartitionOptions options = new PartitionOptions(1).selfDelimiting(true);
        try (Partition partition = store.createPartition(options)) {
            partition.writer().write(0, record);
            partition.writer().finish();
            ByteArrayOutputStream frames = new ByteArrayOutputStream();
            try (View view = partition.openView(0, 1, null)) {
                long announcedBytes = view.peek(Wait.FOR_DISK).bytes();
                ByteBuffer buffer = memory.writable(FRAME_BYTES);
                while (view.readFrames(buffer, Wait.FOR_DISK) == Content.FRAMES) {
                    frames.writeBytes(drain(buffer));
                }
                assertThat(announcedBytes).isBetween(1L, (long) frames.size());
                assertThat(view.peek(Wait.FOR_DISK).content()).isEqualTo(Content.END);
            }
            return frames.toByteArray();
        }
    }

    /** Takes what was put since the mark. */
    private static byte[] drain(ByteBuffer buffer) {
        int end = buffer.position();
        return Buffers.copyOf(buffer.reset().duplicate().limit(end));
    }

    @ParameterizedTest
    @EnumSource
    void framesDecodeAtTheFarEnd(Memory memory) throws IOException {
        byte[] record = record(500_000);
        ByteBuffer frames = memory.of(framesOf(record, memory));
        ByteBuffer output = memory.writable(3 * FRAME_BYTES);
        ByteArrayOutputStream decoded = new ByteArrayOutputStream();
        Decoder decoder = new Decoder();
        while (frames.hasRemaining()) {
            decoder.decode(frames, output);
            decoded.writeBytes(drain(output));
        }
        assertThat(decoded.toByteArray()).isEqualTo(record);
    }

    @Test
    void anAlteredOrRepeatedFrameIsDamageAndMovesNothing() throws IOException {
        ByteBuffer frames = ByteBuffer.wrap(framesOf(record(100), Memory.HEAP));
        ByteBuffer output = ByteBuffer.allocate(FRAME_BYTES);
        Decoder decoder = new Decoder();
        frames.array()[20] ^= 1;
        assertThatThrownBy(() -> decoder.decode(frames, output))
                .isInstanceOf(SpillwayException.Damaged.class);
        assertThat(frames.position() + output.position()).isZero();

        frames.array()[20] ^= 1;
        decoder.decode(frames, output);
        assertThat(output.position()).isEqualTo(100);
        assertThatThrownBy(() -> decoder.decode(frames.rewind(), output))
                .isInstanceOf(SpillwayException.Damaged.class);
    }

    @Test
    void aDamagedFileIsNamedAndCounted() throws IOException {
        try (Partition partition = Fixtures.numbered(store, new PartitionOptions(1))) {
            Path file = Fixtures.filesUnder(folder).get(0);
            Files.write(file, new byte[(int) Files.size(file)]);

            assertThatThrownBy(() -> consume(partition, 0, 1))
                    .isInstanceOf(SpillwayException.Damaged.class)
                    .hasMessageContaining(file.getFileName().toString());
            assertThat(store.stats().checksumFailures()).isOne();
        }
    }
}
