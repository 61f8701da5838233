package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.flink.remote.RemoteFolder;
import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.GateSpec;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.OutputSpec;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Partitions with a copy in the remote folder, and what a gate makes of it. */
class CopyTest {
    private static final NodeOptions IMPATIENT = SPILLWAY.with("heartbeat.timeout", "1s");

    /** More than a channel takes in before its consumer reads. */
    private static final int KIB_EACH = 600;

    @RegisterExtension final Nodes nodes = new Nodes();
    @TempDir private Path store;
    private Copying copying;
    private Pair pair;

    @BeforeEach
    void chooseTheFolder() {
        copying = copyingTo("moody://" + store);
    }

    @AfterEach
    void calmTheStore() {
        MoodyFileSystem.mood = MoodyFileSystem.FINE;
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "REMOTE_PREAD"})
    void aSmallCopyIsOneObjectAndAHealthyReaderNeverAsksForIt(Route route) throws Exception {
        pair = nodes.start(route, SPILLWAY);
        Sample sample = write(2, 200);

        sample.assertReadBy(pair.consumer(), 1);

        assertThat(copying.partsOf(sample)).hasSize(1);
        assertThat(pair.producer().gauge("remoteBytesWritten"))
                .isEqualTo(Files.size(copying.partsOf(sample).get(0)))
                .isBetween(Files.size(localFile()), Files.size(localFile()) * 101 / 100);
        assertThat(pair.producer().gauge("remotePuts")).isEqualTo(1);
        assertThat(pair.consumer().gauge("remoteBytesRead")).isZero();
        pair.assertIdle();
    }

    @Test
    void aLargePartitionGoesInPartsWhileItIsWrittenAndASlowStoreSlowsItsProducer()
            throws Exception {
        pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        CountDownLatch storeWakes = new CountDownLatch(1);
        MoodyFileSystem.mood = file -> storeWakes.await();
        Sample sample = new Sample(create(1), 120 << 10);
        Future<?> producing = inTheBackground(() -> sample.emitAll());

        eventually(
                () ->
                        assertThat(pair.producer().gauge("diskBytesInUse"))
                                .isGreaterThan(111L << 20));
        assertThatThrownBy(() -> producing.get(300, TimeUnit.MILLISECONDS))
                .isInstanceOf(TimeoutException.class);
        storeWakes.countDown();
        producing.get();
        assertThat(pair.producer().gauge("remoteBytesWritten")).isPositive();
        sample.output().finish();
        sample.output().release();

        assertThat(copying.partsOf(sample))
                .hasSize(8)
                .allSatisfy(
                        part ->
                                assertThat(Files.size(part))
                                        .isLessThanOrEqualTo(Copying.MAX_OBJECT_BYTES));
        sample.assertReadBy(pair.consumer(), 0);
    }

    @ParameterizedTest
    @CsvSource({
        "LOCAL_PREAD, true",
        "LOCAL_MMAP, false",
        "REMOTE_PREAD, false",
        "REMOTE_MMAP, true"
    })
    void aDamagedOrReleasedFileCostsNothing(Route route, boolean isMidRead) throws Exception {
        pair = nodes.start(route, SPILLWAY.with(NodeOptions.READ_MEMORY, "256k"));
        Sample damaged = write(2, KIB_EACH);
        Path file = localFile();
        Sample released = write(2, KIB_EACH);
        Sample healthy = write(2, KIB_EACH);
        List<Sample> samples = List.of(released, damaged, healthy);
        Received received = isMidRead ? open(samples, 0, 1).readOne() : null;

        overwriteNearTheEnd(file);
        released.output().release();

        assertWhole(isMidRead ? received : open(samples, 0, 1), samples, 0, 1);
        assertThat(pair.consumer().gauge("switchesToCopy")).isBetween(2L, 4L);
        pair.assertIdle();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHostThatEndsCostsNothingAndSparesTheOthers(boolean isMidRead) throws Exception {
        pair = nodes.start(Route.REMOTE_PREAD, SPILLWAY);
        ShuffleNode doomed = pair.producer();
        // A host releases one by one as it ends, and in mid-stream could still send a small one
        // whole.
        int least = isMidRead ? KIB_EACH : 0;
        List<Sample> samples =
                new ArrayList<>(List.of(write(1, KIB_EACH), write(1, least + 1), write(1, least)));
        pair = new Pair(nodes.start(SPILLWAY), pair.consumer());
        samples.add(write(1, KIB_EACH));
        Received received = isMidRead ? open(samples, 0, 0).readOne().readOne().readOne() : null;

        doomed.environment().close();

        assertWhole(isMidRead ? received : open(samples, 0, 0), samples, 0, 0);
        assertThat(pair.consumer().gauge("switchesToCopy")).isEqualTo(3);
        pair.assertIdle();
    }

    @Test
    void aHostThatFreezesIsGivenUpOnceForAllGates() throws Exception {
        pair = nodes.start(Route.REMOTE_PREAD, IMPATIENT);
        Sample sample = write(2, KIB_EACH);
        try (Wire wire = new Wire(sample.output())) {
            Output output = copying.copied(wire.through(sample.output()));
            Received first = new Received(pair.consumer().openGate(output, 0, 0)).readOne();

            wire.isFrozen = true;

            assertWhole(first, List.of(sample), 0, 0);
            long sent = pair.producer().gauge("storedBytesRead");
            sample.assertWhole(Received.all(pair.consumer().openGate(output, 1, 1)), 1, 1);
            assertThat(pair.producer().gauge("storedBytesRead"))
                    .as("it is not asked again")
                    .isEqualTo(sent);
        }
        assertThat(pair.consumer().networkBytesInUse()).isZero();
    }

    @Test
    void aStreamThatIsGarbledAnywhereGoesOnFromTheCopy() throws Exception {
        pair = nodes.start(Route.REMOTE_PREAD, SPILLWAY.with(NodeOptions.SEGMENT_SIZE, "4k"));
        SplittableRandom random = new SplittableRandom(1);
        List<Output> outputs = new ArrayList<>();
        while (outputs.size() < 6) {
            outputs.add(create(7));
            new Script(random, 7, 4 << 10, false).playTo(outputs.get(outputs.size() - 1));
        }
        try (Wire wire = new Wire(outputs.get(0))) {
            GateSpec spec =
                    new GateSpec(
                            outputs.stream().map(wire::through).map(copying::copied).toList(),
                            2,
                            3);
            AtomicInteger buffers = new AtomicInteger();
            wire.buffers = buffer -> buffers.incrementAndGet() > 0 ? buffer : null;
            List<List<Object>> expected = Received.all(pair.consumer().openGate(spec)).channels();
            for (int cut = 0; cut < 40; cut++) {
                AtomicInteger left =
                        new AtomicInteger(random.nextInt(Math.max(1, buffers.get() * 9 / 10)));
                int place = random.nextInt(1 << 20);
                wire.buffers =
                        buffer -> {
                            buffer[place % buffer.length] ^=
                                    (byte) (left.getAndDecrement() == 0 ? 1 : 0);
                            return buffer;
                        };
                long switches = pair.consumer().gauge("switchesToCopy");

                assertThat(Received.all(pair.consumer().openGate(spec)).channels())
                        .as("cut %d", cut)
                        .isEqualTo(expected);

                assertThat(pair.consumer().gauge("switchesToCopy")).isGreaterThan(switches);
                pair.assertIdle();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void consumptionFreesEvenABroadcastAndALateReaderHasTheCopy(String policy) throws Exception {
        pair = nodes.start(Route.REMOTE_PREAD, SPILLWAY.with("spillway.release-policy", policy));
        Output output =
                copying.create(
                        pair.producer(), new OutputSpec(ResultPartitionType.BLOCKING, 1, true));
        output.broadcast(new byte[] {1, 2, 3});
        output.finish();

        for (int time = 0; time < 2; time++) {
            assertThat(Received.all(pair.consumer().openGate(output, 0, 0)).records())
                    .containsExactly(ByteBuffer.wrap(new byte[] {1, 2, 3}));
            pair.assertNothingLeft();
            assertThat(pair.consumer().gauge("switchesToCopy")).isEqualTo(time);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"altered", "cut short", "missing", "another's", "silent"})
    void aCopyThatIsBadTooRerunsTheProducer(String how) throws Exception {
        pair = nodes.start(Route.REMOTE_PREAD, IMPATIENT);
        Sample sample = write(1, KIB_EACH);
        Path part = copying.partsOf(sample).get(0);
        sample.output().release();
        switch (how) {
            case "altered" -> overwriteNearTheEnd(part);
            case "cut short" -> Files.write(part, Arrays.copyOf(Files.readAllBytes(part), 100_000));
            case "missing" -> FileUtils.deleteDirectory(part.getParent().toFile());
            case "silent" -> MoodyFileSystem.mood = file -> Thread.sleep(Long.MAX_VALUE);
            default ->
                    Files.copy(
                            copying.partsOf(write(1, KIB_EACH)).get(0),
                            part,
                            StandardCopyOption.REPLACE_EXISTING);
        }

        try (Received received = open(List.of(sample), 0, 0)) {
            assertThatThrownBy(received::readRest)
                    .isInstanceOfSatisfying(
                            PartitionException.class,
                            lost ->
                                    assertThat(lost.getPartitionId())
                                            .isEqualTo(sample.output().id()))
                    .hasStackTraceContaining(part.getParent().toString());
            sample.assertNoneWrong(received, 0, 0);
        }
        pair.assertIdle();
    }

    @Test
    void requestsThatFailNowAndThenAreRepeated() throws Exception {
        pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        AtomicInteger requests = new AtomicInteger();
        MoodyFileSystem.mood =
                file ->
                        refuseIf(
                                file.getName().startsWith("part-")
                                        && requests.incrementAndGet() % 3 != 0);

        Sample sample = write(1, KIB_EACH);
        sample.output().release();

        sample.assertReadBy(pair.consumer(), 0);
        assertThat(pair.consumer().gauge("remoteRetries")).isEqualTo(4);
    }

    @ParameterizedTest
    @ValueSource(strings = {"refuses", "is silent"})
    void aStoreThatIsDownCostsNoProducerAndItsCopyFollows(String how) throws Exception {
        pair =
                nodes.start(
                        Route.REMOTE_PREAD, IMPATIENT.with("spillway.release-policy", "consumed"));
        CountDownLatch isBack = new CountDownLatch(1);
        MoodyFileSystem.mood =
                file -> refuseIf(!isBack.await(how.equals("refuses") ? 0 : 1, TimeUnit.HOURS));
        var needed = pair.producer().environment();

        Sample sample = write(1, KIB_EACH);
        sample.assertReadBy(pair.consumer(), 0);

        pair.assertIdle();
        assertThat(pair.producer().gauge("bytesWithoutCopy")).isEqualTo(Files.size(localFile()));
        assertThat(needed.getPartitionsOccupyingLocalResources())
                .containsExactly(sample.output().id());

        isBack.countDown();
        eventually(() -> assertThat(needed.getPartitionsOccupyingLocalResources()).isEmpty());
        assertThat(pair.producer().gauge("bytesWithoutCopy")).isZero();
        needed.close();
        sample.assertReadBy(pair.consumer(), 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"refuses", "is silent"})
    void withAFullDiskTooTheFailureNamesBothAndNoSecret(String how) throws Exception {
        boolean refuses = how.equals("refuses");
        pair = nodes.start(Route.LOCAL_PREAD, IMPATIENT.with("spillway.disk.max-size", "1mb"));
        copying = copyingTo("MOODY://me:hunter2@bucket" + store + "/");
        MoodyFileSystem.mood =
                file -> {
                    Thread.sleep(refuses ? 0 : Long.MAX_VALUE);
                    throw new IOException("503 for " + file);
                };
        Output output = create(1);

        Throwable failure = catchThrowable(new Sample(output, 3 << 10)::emitAll);

        assertThat(ExceptionUtils.stringifyException(failure))
                .contains(
                        "spillway.remote.dir",
                        "bucket" + store,
                        "its quota is",
                        refuses ? "503" : "has not answered")
                .doesNotContain("hunter2");
        output.partition().fail(failure);
        output.partition().close();
        pair.assertNothingLeft();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aTaskThatFailsLeavesNoCopy(boolean hasFinishedTheOutput) throws Exception {
        pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        Sample sample = new Sample(create(1), 18 << 10);
        sample.emitAll();
        if (hasFinishedTheOutput) {
            sample.output().finish();
        }
        eventually(() -> assertThat(copying.copies()).isNotEmpty());

        sample.output().partition().fail(null);
        sample.output().partition().close();

        eventually(() -> assertThat(copying.copies()).isEmpty());
        pair.assertNothingLeft();
    }

    @Test
    void cancellingEndsAProducerThatWaitsForTheStore() throws Exception {
        pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        CountDownLatch asked = new CountDownLatch(1);
        MoodyFileSystem.mood =
                file -> {
                    asked.countDown();
                    Thread.sleep(Long.MAX_VALUE);
                };
        Output output = create(1);
        Future<?> finishing = inTheBackground(output::finish);
        asked.await();

        output.partition().fail(null);

        assertThatThrownBy(() -> finishing.get(20, TimeUnit.SECONDS))
                .hasStackTraceContaining("released");
    }

    private static Copying copyingTo(String uri) {
        return new Copying(RemoteFolder.checked(uri, new Configuration()), true);
    }

    private Output create(int subpartitions) throws IOException {
        return copying.create(pair.producer(), OutputSpec.blocking(subpartitions));
    }

    private Sample write(int subpartitions, int kibEach) throws IOException {
        return copying.write(pair.producer(), subpartitions, kibEach);
    }

    private Received open(List<Sample> samples, int first, int last) throws Exception {
        List<Output> outputs = samples.stream().map(Sample::output).toList();
        return new Received(pair.consumer().openGate(new GateSpec(outputs, first, last)));
    }

    private static void assertWhole(Received received, List<Sample> samples, int first, int last)
            throws Exception {
        try (received) {
            received.readRest();
        }
        samples.forEach(sample -> sample.assertWhole(received, first, last));
    }

    private Path localFile() {
        return pair.producer().files().list().get(0);
    }

    private static void overwriteNearTheEnd(Path file) throws IOException {
        try (var channel = Files.newByteChannel(file, StandardOpenOption.WRITE)) {
            channel.position(channel.size() * 9 / 10).write(ByteBuffer.allocate(64));
        }
    }

    private static void refuseIf(boolean refuses) throws IOException {
        if (refuses) {
            throw new IOException("503 Slow Down");
        }
    }

    private interface Work {
        void run() throws Exception;
    }

    private static Future<?> inTheBackground(Work work) {
        ExecutorService thread = Executors.newSingleThreadExecutor();
        try {
            return thread.submit(
                    () -> {
                        work.run();
                        return null;
                    });
        } finally {
            thread.shutdown();
        }
    }
}
