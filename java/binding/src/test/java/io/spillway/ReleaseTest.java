package io.spillway;

import static io.spillway.Fixtures.consume;
import static io.spillway.Fixtures.filesUnder;
import static io.spillway.Fixtures.numbered;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ReleaseTest extends StoreTestBase {
    private final AtomicInteger callbacks = new AtomicInteger();

    private PartitionOptions options(int subpartitions, ReleasePolicy policy) {
        return new PartitionOptions(subpartitions)
                .releasePolicy(policy)
                .onConsumed(callbacks::incrementAndGet);
    }

    @AfterEach
    void dropLogHandler() {
        Spillway.setLogHandler((level, message, cause) -> {});
    }

    @Test
    void theSchedulerFreesTheFileUnderAStalledView() throws IOException {
        AtomicInteger wakes = new AtomicInteger();
        try (Partition partition = numbered(store, options(2, ReleasePolicy.CONSUMED));
                View view = partition.openView(0, 2, wakes::incrementAndGet)) {
            view.readRecord(Wait.FOR_DISK);
            store.waitForCleanup();
            assertThat(filesUnder(folder)).hasSize(1);
            assertThat(store.stats().openFiles()).isOne();
            assertThat(store.stats().liveViews()).isOne();

            partition.release("annulé 🌊 \0 中止");
            partition.release("again");
            store.waitForCleanup();

            assertThat(filesUnder(folder)).isEmpty();
            assertThat(store.stats().openFiles()).isZero();
            assertThat(store.stats().releasedByScheduler()).isOne();
            assertThat(partition.state()).isEqualTo(PartitionState.RELEASED);
            assertThat(wakes).hasValue(1);
            assertThatThrownBy(() -> view.readRecord(Wait.FOR_DISK))
                    .isInstanceOf(SpillwayException.Released.class)
                    .hasMessageEndingWith("annulé 🌊 \0 中止");
        }
        assertThat(callbacks).hasValue(0);
    }

    @Test
    void consumptionCallsBackOnceAndAViewThatGaveUpDoesNotCount() throws IOException {
        try (Partition partition = numbered(store, options(2, ReleasePolicy.CONSUMED))) {
            consume(partition, 0, 1);
            try (View gaveUp = partition.openView(1, 2, null)) {
                gaveUp.readRecord(Wait.FOR_DISK);
            }
            assertThat(partition.state()).isEqualTo(PartitionState.FINISHED);

            assertThat(consume(partition, 1, 2)).hasSize(1);

            assertThat(partition.state()).isEqualTo(PartitionState.CONSUMED);
            store.waitForCleanup();
            assertThat(filesUnder(folder)).isEmpty();
            assertThat(store.stats().releasedByConsumption()).isOne();
            assertThatThrownBy(() -> partition.openView(0, 1, null))
                    .isInstanceOf(SpillwayException.NotFound.class);
        }
        assertThat(callbacks).hasValue(1);
    }

    @Test
    void theIncrementalPolicyFreesAConsumedSubpartition() throws IOException {
        assumeTrue(Native.probe(Store.bytesOf(folder))[1] == 1, "holes can be punched");
        byte[] record = new byte[1 << 20];
        new Random(1).nextBytes(record);
        try (Partition partition = store.createPartition(options(2, ReleasePolicy.INCREMENTAL))) {
            partition.writer().write(0, record);
            partition.writer().write(1, record);
            partition.writer().finish();

            consume(partition, 0, 1);
            store.waitForCleanup();

            assertThat(partition.state()).isEqualTo(PartitionState.PARTLY_FREED);
            assertThat(store.stats().bytesFreedEarly()).isGreaterThan(record.length / 2);
            assertThat(consume(partition, 1, 2).get(0).bytes()).isEqualTo(record);
        }
        assertThat(callbacks).hasValue(1);
    }

    @Test
    void whatListenersAndCallbacksThrowIsLoggedAndHarmsNothing() throws Exception {
        readThroughIoThreads();
        List<Throwable> logged = new CopyOnWriteArrayList<>();
        Spillway.setLogHandler(
                (level, message, cause) -> logged.add(level == Level.ERROR ? cause : null));
        Error thrown = new StackOverflowError("from a listener");
        Runnable throwing =
                () -> {
                    throw thrown;
                };
        try (Partition partition = numbered(store, new PartitionOptions(1));
                View first = partition.openView(0, 1, throwing);
                View second = partition.openView(0, 1, throwing)) {
            assertThat(first.readRecord(Wait.NEVER).content()).isEqualTo(Content.PENDING);
            Fixtures.await("the I/O thread's report", logged::size, 1);
            partition.release("done");
            assertThatThrownBy(() -> second.readRecord(Wait.NEVER))
                    .isInstanceOf(SpillwayException.Released.class);
        }
        try (Partition partition =
                numbered(store, options(1, ReleasePolicy.CONSUMED).onConsumed(throwing))) {
            consume(partition, 0, 1);
            assertThat(partition.state()).isEqualTo(PartitionState.CONSUMED);
        }
        assertThat(logged).containsExactly(thrown, thrown, thrown, thrown);
    }

    @Test
    void aListenerOnAnIoThreadMayCloseEverything() throws Exception {
        readThroughIoThreads();
        Partition partition = numbered(store, new PartitionOptions(1));
        View[] view = new View[1];
        Runnable closeAll =
                () -> {
                    view[0].close();
                    partition.close();
                    store.close();
                    callbacks.incrementAndGet();
                };
        view[0] = partition.openView(0, 1, closeAll);
        assertThat(view[0].readRecord(Wait.NEVER).content()).isEqualTo(Content.PENDING);
        Fixtures.await("the listener's return", callbacks::get, 1);
        Reference.reachabilityFence(view);
    }

    private void readThroughIoThreads() throws SpillwayException {
        store.close();
        store = Store.open(new StoreOptions(folder).readMode(ReadMode.MMAP));
    }

    @Test
    void aFullDiskReleasesThePartition() throws IOException {
        try (Store small = Store.open(new StoreOptions(folder).maxDiskBytes(10));
                Partition partition = small.createPartition(new PartitionOptions(1))) {
            assertThatThrownBy(partition.writer()::finish)
                    .isInstanceOf(SpillwayException.DiskFull.class);
            assertThat(partition.state()).isEqualTo(PartitionState.RELEASED);
        }
    }

    @Test
    void theCleanerClosesWhatWasForgottenEvenIfItsCallbacksReferToIt() throws Exception {
        LiveObjects before = new LiveObjects();
        forgetEverything(before);
        Fixtures.await(
                "handles and references",
                () -> {
                    System.gc();
                    return before.added();
                },
                LiveObjects.NONE);
        // The store's own handle goes just before its folder does.
        Fixtures.await("the stores' folders", () -> folder.toFile().list().length, 1);
    }

    private void forgetEverything(LiveObjects before) throws IOException {
        Store forgotten = Store.open(new StoreOptions(folder));
        Object[] owned = new Object[3];
        Runnable refersToAll = () -> owned[0] = null;
        Partition partition = numbered(forgotten, new PartitionOptions(1).onConsumed(refersToAll));
        Partition unfinished =
                forgotten.createPartition(new PartitionOptions(1).writeMemory(new PagePool(4)));
        unfinished.writer().write(0, new byte[5000]);
        owned[0] = partition;
        owned[1] = partition.openView(0, 1, refersToAll);
        owned[2] = unfinished;
        assertThat(filesUnder(folder)).isNotEmpty();
        assertThat(before.added()).allMatch(count -> count > 0);
        Reference.reachabilityFence(owned);
    }

    @Test
    void aViewAloneKeepsItsPartitionStoreAndCallbackAlive() throws Exception {
        readThroughALoneView();
        assertThat(callbacks).hasValue(1);
        Fixtures.await(
                "the stores' folders",
                () -> {
                    System.gc();
                    return folder.toFile().list().length;
                },
                1);
    }

    private void readThroughALoneView() throws IOException {
        try (View view =
                numbered(Store.open(new StoreOptions(folder)), options(1, ReleasePolicy.CONSUMED))
                        .openView(0, 1, null)) {
            System.gc();
            assertThat(view.readRecord(Wait.FOR_DISK).bytes()).asString().isEqualTo("0");
            assertThat(view.readRecord(Wait.FOR_DISK).content()).isEqualTo(Content.END);
        }
    }
}
