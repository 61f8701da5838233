package io.spillway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WriteMemoryTest extends StoreTestBase {
    private interface Take {
        ByteBuffer take() throws IOException;
    }

    private Partition partitionOn(WriteMemory memory) throws IOException {
        return store.createPartition(new PartitionOptions(3).writeMemory(memory));
    }

    private Partition partitionTaking(Take take) throws IOException {
        return partitionOn(
                new PagePool(4) {
                    @Override
                    public ByteBuffer take() throws IOException {
                        return take.take();
                    }
                });
    }

    private static byte[] record(int index) {
        byte[] record = new byte[index % 700];
        new Random(index).nextBytes(record);
        return record;
    }

    private static void writeAll(Partition partition) throws IOException {
        for (int index = 0; index < 1500; index++) {
            partition.writer().write(index % 3, record(index));
        }
        partition.writer().finish();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 8, 1000})
    void dataSurvivesAnyCountOfPagesAndAllAreGivenBack(int pages) throws IOException {
        PagePool pool = new PagePool(pages);
        try (Partition partition = partitionOn(pool)) {
            writeAll(partition);
            assertThat(pool.lentPages()).isZero();
            List<Item> items = Fixtures.consume(partition, 1, 2);
            assertThat(items).hasSize(500);
            for (int index = 0; index < items.size(); index++) {
                assertThat(items.get(index).bytes()).isEqualTo(record(3 * index + 1));
            }
        }
    }

    @Test
    void aReleaseLeavesThePagesToTheWriterUntilItCloses() throws IOException {
        PagePool pool = new PagePool(8);
        try (Partition partition = partitionOn(pool)) {
            partition.writer().write(0, new byte[5000]);
            assertThat(store.stats().writeMemoryBytes()).isEqualTo(4096L * pool.lentPages());
            partition.release("cancelled");
            assertThat(pool.lentPages()).isPositive();
        }
        assertThat(pool.lentPages()).isZero();
        assertThat(store.stats().writeMemoryBytes()).isZero();
    }

    @Test
    void whatTheMemoryThrowsReachesTheWriterAndReleasesThePartition() throws IOException {
        IOException thrown = new IOException("the pool is gone");
        try (Partition partition =
                partitionTaking(
                        () -> {
                            throw thrown;
                        })) {
            assertThatThrownBy(() -> writeAll(partition)).isSameAs(thrown);
            assertThat(partition.state()).isEqualTo(PartitionState.RELEASED);
        }
    }

    @Test
    void aPageThatIsShortReadOnlyOrOnTheHeapIsRefused() throws IOException {
        for (ByteBuffer page :
                List.of(
                        ByteBuffer.allocateDirect(4095),
                        ByteBuffer.allocateDirect(4096).asReadOnlyBuffer(),
                        ByteBuffer.allocate(4096))) {
            try (Partition partition = partitionTaking(() -> page)) {
                assertThatThrownBy(() -> writeAll(partition))
                        .hasMessageContaining("writable direct buffer");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4095, -1, -4095})
    void aPageThatOverlapsOneThatIsStillLentIsRefused(int shift) throws IOException {
        try (Partition partition = partitionOnTwoPagesApart(shift)) {
            assertThatThrownBy(() -> writeAll(partition))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("still lent");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {4096, -4096})
    void pagesMayLieSideBySide(int shift) throws IOException {
        try (Partition partition = partitionOnTwoPagesApart(shift)) {
            writeAll(partition);
            assertThat(Fixtures.consume(partition, 0, 3)).hasSize(1500);
        }
    }

    private Partition partitionOnTwoPagesApart(int shift) throws IOException {
        ByteBuffer memory = ByteBuffer.allocateDirect(3 * 4096);
        return partitionOn(
                new PagePool(2) {
                    private int taken;

                    @Override
                    public ByteBuffer take() {
                        return taken == 2 ? null : memory.position(4096 + shift * taken++).slice();
                    }

                    @Override
                    public void giveBack() {
                        taken = 0;
                    }
                });
    }

    @Test
    void theMemoryCannotCloseItsOwnWriter() throws IOException {
        Writer[] writer = new Writer[1];
        try (Partition partition =
                partitionTaking(
                        () -> {
                            writer[0].close();
                            return null;
                        })) {
            writer[0] = partition.writer();
            assertThatThrownBy(() -> writeAll(partition)).hasMessageContaining("from inside");
        }
    }

    @Test
    void closeWaitsForARunningWriteAndReleaseDoesNot() throws Exception {
        Semaphore entered = new Semaphore(0);
        Semaphore mayGoOn = new Semaphore(0);
        Partition partition =
                partitionTaking(
                        () -> {
                            entered.release();
                            mayGoOn.acquireUninterruptibly();
                            mayGoOn.release();
                            return ByteBuffer.allocateDirect(4096);
                        });
        CompletableFuture<Void> writing =
                CompletableFuture.runAsync(
                        () ->
                                assertThatThrownBy(() -> writeAll(partition))
                                        .isInstanceOfAny(
                                                SpillwayException.Released.class,
                                                IllegalStateException.class));
        entered.acquire();
        partition.release("cancelled");

        Thread closing = new Thread(partition::close);
        closing.start();
        closing.join(100);
        assertThat(closing.isAlive()).isTrue();
        mayGoOn.release();
        closing.join();
        writing.get();
    }

    @Test
    void aFinishThatBeatsACloseFromAnotherThreadHasLostNoRecord() throws Exception {
        for (int round = 0; round < 50; round++) {
            Thread[] closing = new Thread[1];
            try (Partition partition =
                    partitionTaking(
                            () -> {
                                if (closing[0].getState() == Thread.State.NEW) {
                                    closing[0].start();
                                    LockSupport.parkNanos(5_000_000);
                                }
                                return ByteBuffer.allocateDirect(4096);
                            })) {
                closing[0] = new Thread(partition.writer()::close);
                int written = 0;
                try {
                    // The last record joins a new batch while the close waits for its turn.
                    for (; closing[0].getState() == Thread.State.NEW; written++) {
                        partition.writer().write(0, new byte[1000]);
                    }
                    partition.writer().finish();
                } catch (IllegalStateException theCloseCameFirst) {
                    continue;
                } finally {
                    closing[0].join();
                }
                assertThat(Fixtures.consume(partition, 0, 1).size()).isEqualTo(written);
            }
        }
    }
}
