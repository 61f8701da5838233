package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.RemoteCopies;
import io.spillway.flink.remote.RemoteAccess;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.FileNotFoundException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How many requests reading copies takes, and how gates share the memory for it. */
class CopyReadsTest {
    /** One thread is kept for the local disk. */
    private static final int MAX_REQUESTS = RemoteCopies.REQUEST_THREADS - 1;

    /** Reads leave one more to writes. */
    private static final int MAX_READS = MAX_REQUESTS - 1;

    @RegisterExtension final Nodes nodes = new Nodes();
    @TempDir private Path store;
    private final AtomicInteger reads = new AtomicInteger();
    private final List<Sample> samples = new ArrayList<>();
    private Copying copying;
    private ShuffleNode node;

    @AfterEach
    void calmTheStore() {
        MoodyFileSystem.mood = MoodyFileSystem.FINE;
    }

    /** Their local files are gone. Regions have 512 KiB. */
    private void writeCopies(NodeOptions options, int count, int subpartitions, int kibEach)
            throws Exception {
        node = nodes.start(options);
        copying = new Copying(RemoteFolder.checked("moody://" + store, new Configuration()), true);
        while (samples.size() < count) {
            samples.add(copying.write(node, subpartitions, kibEach));
            samples.get(samples.size() - 1).output().release();
        }
        MoodyFileSystem.mood = file -> reads.incrementAndGet();
    }

    private Received open(int first, int last) throws Exception {
        List<Output> outputs = samples.stream().map(Sample::output).toList();
        return new Received(node.openGate(new GateSpec(outputs, first, last)));
    }

    private void assertWhole(Received received, int first, int last) throws Exception {
        try (received) {
            received.readRest();
        }
        samples.forEach(sample -> sample.assertWhole(received, first, last));
    }

    private void assertAllIsGivenBack() {
        eventually(
                () -> {
                    assertThat(node.gauge("readMemoryBytes")).isZero();
                    assertThat(node.gauge("diskBytesInUse")).isZero();
                    assertThat(node.gauge("openFiles")).isZero();
                });
    }

    @Test
    void aConsumerNeedsOneReadOfManyRegionsAndAllShareTheDirectory() throws Exception {
        writeCopies(SPILLWAY.with(NodeOptions.READ_MEMORY, "32m"), 3, 8, 700);
        assertThat(copying.partsOf(samples.get(0))).hasSize(1);

        // It keeps what is known of the result, however slow this machine is.
        try (Received staying = open(7, 7).readOne()) {
            for (int consumer = 0; consumer < 7; consumer++) {
                assertWhole(open(consumer, consumer), consumer, consumer);
            }
            assertWhole(staying, 7, 7);
        }

        assertThat(reads).hasValue(3 * (8 + 1));
    }

    @ParameterizedTest
    @CsvSource({"1gb, 1", "1mb, 8"})
    void neighboursShareSmallObjectsOnTheDiskOrElseInMemory(String quota, int readsEach)
            throws Exception {
        writeCopies(SPILLWAY.with("spillway.disk.max-size", quota), 10, 64, 32);

        for (int consumer = 0; consumer < 64; consumer++) {
            assertWhole(open(consumer, consumer), consumer, consumer);
            assertThat(node.gauge("readMemoryBytes")).isLessThanOrEqualTo(8 << 20);
        }

        assertThat(reads.get()).isLessThanOrEqualTo(10 * readsEach);
        assertAllIsGivenBack();
    }

    @Test
    void twoStagesThatEachWantAllTheMemorySettleForLess() throws Exception {
        writeCopies(SPILLWAY.with("spillway.disk.max-size", "1mb"), 40, 64, 8);
        long storedBytes = node.gauge("remoteBytesWritten");

        for (int consumer = 0; consumer < 64; consumer++) {
            for (List<Sample> stage : List.of(samples.subList(0, 20), samples.subList(20, 40))) {
                List<Output> outputs = stage.stream().map(Sample::output).toList();
                Received all =
                        Received.all(node.openGate(new GateSpec(outputs, consumer, consumer)));
                stage.get(7).assertWhole(all, consumer, consumer);
            }
        }

        assertThat(node.gauge("remoteBytesRead")).isLessThan(3 * storedBytes);
        assertThat(reads.get()).as("of 2,560 channels").isLessThan(1280);
    }

    @Test
    void aWriterTakesTheDiskBackFromUnderAReader() throws Exception {
        writeCopies(SPILLWAY.with("spillway.disk.max-size", "21mb"), 10, 16, 128);
        Received received = open(3, 3).readOne();
        eventually(() -> assertThat(node.gauge("diskBytesInUse")).isGreaterThan(19 << 20));

        Sample.write(node, 1, 20 << 10).output().release();

        assertWhole(received, 3, 3);
        assertWhole(open(4, 5), 4, 5);
    }

    @Test
    void whatFailedWhileItWasFetchedAheadIsAskedForAgain() throws Exception {
        writeCopies(SPILLWAY.with(NodeOptions.READ_MEMORY, "64m"), 4, 1, 1500);
        Path first = copying.partsOf(samples.get(0)).get(0);
        MoodyFileSystem.mood =
                file -> {
                    if (!file.getPath().equals(first.toString())) {
                        reads.incrementAndGet();
                        throw new FileNotFoundException("it is not there yet");
                    }
                };
        Received busy = open(0, 0).readOne();
        eventually(() -> assertThat(reads.get()).isGreaterThanOrEqualTo(3));
        // A gate that waits for a request gets its answer, so those in flight must end first.
        Thread.sleep(1000);

        MoodyFileSystem.mood = MoodyFileSystem.FINE;

        assertWhole(busy, 0, 0);
    }

    @Test
    void aRequestThatHangsFailsItsReaderThoughOthersGoOn() throws Exception {
        writeCopies(SPILLWAY.with("heartbeat.timeout", "500ms"), 2, 1, 100);
        Path hanging = copying.partsOf(samples.get(0)).get(0);
        MoodyFileSystem.mood =
                file ->
                        Thread.sleep(
                                file.getPath().equals(hanging.toString()) ? Long.MAX_VALUE : 0);
        var failure =
                CompletableFuture.supplyAsync(
                        () -> catchThrowable(() -> samples.get(0).assertReadBy(node, 0)));

        for (int other = 0; !failure.isDone(); other++) {
            assertThat(other).as("reads by others meanwhile").isLessThan(400);
            Sample sample = copying.write(node, 1, 1);
            sample.output().release();
            sample.assertReadBy(node, 0);
            Thread.sleep(50);
        }

        assertThat(failure.get()).hasStackTraceContaining("has not answered");
    }

    @Test
    void threadsRequestsAndStagedObjectsAreBoundedHoweverManyTasksThereAre() throws Exception {
        writeCopies(SPILLWAY.with(NodeOptions.NETWORK_MEMORY, "64m"), 150, 2, 1);
        AtomicInteger puts = new AtomicInteger();
        CountDownLatch storeWakes = new CountDownLatch(1);
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        List<Path> known = copying.copies().stream().map(store::resolve).toList();
        MoodyFileSystem.mood =
                file -> {
                    if (file.getName().equals("lease")) {
                        return;
                    }
                    threads.add(Thread.currentThread());
                    (known.contains(Path.of(file.getParent().getPath())) ? reads : puts)
                            .incrementAndGet();
                    storeWakes.await();
                };
        ExecutorService tasks = Executors.newCachedThreadPool();
        try {
            List<Future<?>> all = new ArrayList<>();
            for (int task = 0; task < 2 * RemoteAccess.MAX_PUTS; task++) {
                all.add(tasks.submit(() -> copying.write(node, 1, 1)));
            }
            eventually(() -> assertThat(puts).hasValue(RemoteAccess.MAX_PUTS));
            for (int task = 0; task < 4; task++) {
                all.add(
                        tasks.submit(
                                () -> {
                                    assertWhole(open(1, 1), 1, 1);
                                    return null;
                                }));
            }
            eventually(() -> assertThat(threads).hasSize(MAX_REQUESTS));
            Thread.sleep(200);
            assertThat(puts).hasValue(RemoteAccess.MAX_PUTS);
            assertThat(reads).hasValue(MAX_REQUESTS - RemoteAccess.MAX_PUTS);

            storeWakes.countDown();
            for (Future<?> task : all) {
                task.get();
            }
        } finally {
            tasks.shutdownNow();
        }
        assertThat(threads).hasSizeBetween(MAX_REQUESTS, RemoteCopies.REQUEST_THREADS);
    }

    @Test
    void manyCopiesAreAskedForAtOnce() throws Exception {
        writeCopies(SPILLWAY, MAX_READS, 2, 1);
        CountDownLatch all = new CountDownLatch(MAX_READS);
        MoodyFileSystem.mood =
                file -> {
                    all.countDown();
                    all.await();
                };

        assertWhole(open(1, 1), 1, 1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"128k", "8m"})
    void stalledGatesHoldUpNoOtherWhateverTheMemory(String memory) throws Exception {
        writeCopies(SPILLWAY.with(NodeOptions.READ_MEMORY, memory), 2, 6, 1500);
        List<Received> stalled =
                List.of(open(0, 5).readOne(), open(1, 1).readOne(), open(2, 4).readOne());

        assertWhole(open(3, 5), 3, 5);

        assertWhole(stalled.get(0), 0, 5);
        stalled.get(1).close();
        assertWhole(stalled.get(2), 2, 4);
        assertAllIsGivenBack();
    }
}
