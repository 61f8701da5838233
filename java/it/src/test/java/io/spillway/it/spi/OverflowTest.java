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
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.throwable.ThrowableClassifier;
import org.apache.flink.runtime.throwable.ThrowableType;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Partitions that do not fit the disk, and TaskManagers that are no longer needed. */
class OverflowTest {
    private static final int QUOTA = 1 << 20;
    private static final NodeOptions TIGHT = SPILLWAY.with("spillway.disk.max-size", "1mb");

    @RegisterExtension final Nodes nodes = new Nodes();
    @TempDir private Path store;

    @AfterEach
    void calmTheStore() {
        MoodyFileSystem.mood = MoodyFileSystem.FINE;
        MoodyFileSystem.DELETES_TO_REFUSE.set(0);
    }

    private Copying copying(boolean isDurable) {
        return new Copying(
                RemoteFolder.checked("moody://" + store, new Configuration()), isDurable);
    }

    @ParameterizedTest
    @CsvSource({
        "LOCAL_PREAD, true",
        "LOCAL_MMAP, false",
        "REMOTE_PREAD, false",
        "REMOTE_MMAP, true"
    })
    void whateverIsWrittenReadsAsFromADiskWithRoom(Route route, boolean isDurable)
            throws Exception {
        NodeOptions small = TIGHT.with(NodeOptions.SEGMENT_SIZE, "4k");
        Pair pair = nodes.start(route, small);
        ShuffleNode roomy = nodes.start(SPILLWAY.with(NodeOptions.SEGMENT_SIZE, "4k"));
        Copying copying = copying(isDurable);
        SplittableRandom random = new SplittableRandom(route.ordinal());
        List<Output> outputs = new ArrayList<>();
        List<Output> expected = new ArrayList<>();
        while (outputs.size() < 70) {
            Script script = new Script(random, 7, 4 << 10, false);
            outputs.add(copying.create(pair.producer(), OutputSpec.blocking(7)));
            expected.add(roomy.createOutput(7));
            script.playTo(outputs.get(outputs.size() - 1));
            script.playTo(expected.get(expected.size() - 1));
            assertThat(pair.producer().gauge("diskBytesInUse")).isLessThanOrEqualTo(1 << 20);
        }

        for (int[] range : new int[][] {{0, 0}, {2, 4}, {0, 6}}) {
            var gate = pair.consumer().openGate(new GateSpec(outputs, range[0], range[1]));
            var oracle = roomy.openGate(new GateSpec(expected, range[0], range[1]));
            assertThat(Received.all(gate).channels()).isEqualTo(Received.all(oracle).channels());
        }

        assertThat(pair.consumer().gauge("switchesToCopy")).isPositive();
        outputs.forEach(Output::release);
        pair.assertNothingLeft();
    }

    @Test
    void theCheckDeletesItsFileOrFails() {
        MoodyFileSystem.DELETES_TO_REFUSE.set(1);
        RemoteFolder.checked("moody://" + store, new Configuration());
        assertThat(store).isEmptyDirectory();

        MoodyFileSystem.DELETES_TO_REFUSE.set(Integer.MAX_VALUE);
        assertThatThrownBy(() -> copying(true))
                .hasMessageContainingAll("spillway.remote.dir", "cannot delete");
    }

    @Test
    void underOverflowOnlyWhatDoesNotFitIsSentAndItsReleaseDeletesIt() throws Exception {
        Pair pair = nodes.start(Route.REMOTE_PREAD, TIGHT);
        Copying copying = copying(false);
        AtomicInteger requests = new AtomicInteger();
        MoodyFileSystem.mood = file -> requests.incrementAndGet();

        Sample fits = copying.write(pair.producer(), 4, 150);
        fits.assertReadBy(pair.consumer(), 1);
        assertThat(requests).hasValue(0);

        Sample large = copying.write(pair.producer(), 4, 5 << 10);
        large.assertReadBy(pair.consumer(), 2);
        assertThat(pair.producer().gauge("overflowedPartitions")).isEqualTo(1);
        eventually(() -> assertThat(pair.producer().files().list()).hasSize(1));
        assertThat(pair.producer().holds(large.output())).isTrue();

        requests.set(0);
        fits.output().release();
        assertThatThrownBy(() -> fits.assertReadBy(pair.consumer(), 1))
                .isInstanceOf(PartitionException.class)
                .hasStackTraceContaining("was not found");
        large.output().release();
        eventually(() -> assertThat(copying.copies()).isEmpty());
    }

    @Test
    void underDurableTheOldestCopiedFileMakesWayEvenUnderItsReader() throws Exception {
        Pair pair = nodes.start(Route.REMOTE_PREAD, TIGHT);
        Copying copying = copying(true);
        Sample old = copying.write(pair.producer(), 1, 700);
        try (Received reading = new Received(pair.consumer().openGate(old.output(), 0, 0))) {
            reading.readOne();

            Sample young = copying.write(pair.producer(), 1, 700);

            young.assertReadBy(pair.consumer(), 0);
            assertThat(pair.consumer().gauge("remoteBytesRead")).isZero();
            reading.readRest();
            old.assertWhole(reading, 0, 0);
        }
        assertThat(pair.producer().gauge("overflowedPartitions")).isZero();
        assertThat(pair.producer().gauge("diskBytesInUse")).isLessThanOrEqualTo(QUOTA);
    }

    @Test
    void aDirectoryThatHasFailedCostsNothing() throws Exception {
        Pair pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        Path directory = pair.producer().files().directory();
        FileUtils.deleteDirectory(directory.toFile());
        Files.createFile(directory);
        try {
            copying(false).write(pair.producer(), 3, 400).assertReadBy(pair.consumer(), 1);
        } finally {
            Files.delete(directory);
        }
        assertThat(pair.producer().gauge("overflowedPartitions")).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWriterThatWaitsForTheStoreEndsWithItsTaskOrItsDeadline(boolean isCancelled)
            throws Exception {
        Pair pair =
                nodes.start(
                        Route.LOCAL_PREAD,
                        TIGHT.with("heartbeat.timeout", isCancelled ? "50s" : "300ms"));
        Output output = copying(false).create(pair.producer(), OutputSpec.blocking(4));
        CountDownLatch asked = new CountDownLatch(1);
        MoodyFileSystem.mood =
                file -> {
                    asked.countDown();
                    Thread.sleep(Long.MAX_VALUE);
                };
        var failure =
                CompletableFuture.supplyAsync(
                        () -> catchThrowable(new Sample(output, 2 << 10)::emitAll));
        asked.await();

        if (isCancelled) {
            output.partition().fail(null);
        }

        assertThat(failure.get(20, TimeUnit.SECONDS))
                .isInstanceOf(IOException.class)
                .hasMessageContaining(isCancelled ? "released" : "has not answered");
        output.partition().fail(null);
        output.partition().close();
        pair.assertNothingLeft();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void withNoRemoteFolderTheQuotaIsNamedAndOnlyAHopelessTaskIsNotRetried(boolean isAloneTooLarge)
            throws Exception {
        ShuffleNode node = nodes.start(TIGHT);
        if (!isAloneTooLarge) {
            Sample.write(node, 1, 700);
        }

        Throwable failure =
                catchThrowable(() -> Sample.write(node, 1, isAloneTooLarge ? 1500 : 700));

        assertThat(failure)
                .hasMessageContainingAll(
                        "the quota is reached",
                        "its quota is " + QUOTA,
                        "the store holds",
                        "Raise spillway.disk.max-size",
                        "set spillway.remote.dir");
        assertThat(
                        ThrowableClassifier.getThrowableType(failure)
                                == ThrowableType.NonRecoverableError)
                .isEqualTo(isAloneTooLarge);
    }

    @Test
    void aTaskManagerIsNeededWhileItWritesOrServesOrHoldsWhatHasNoCopy() throws Exception {
        Pair pair = nodes.start(Route.REMOTE_PREAD, SPILLWAY);
        var needed = pair.producer().environment();
        Sample copied =
                new Sample(copying(true).create(pair.producer(), OutputSpec.blocking(1)), 900);
        copied.emitAll();
        assertThat(needed.getPartitionsOccupyingLocalResources()).hasSize(1);

        copied.output().finish();
        assertThat(needed.getPartitionsOccupyingLocalResources().isEmpty()).isTrue();

        try (Received reading = new Received(pair.consumer().openGate(copied.output(), 0, 0))) {
            reading.readOne();
            assertThat(needed.getPartitionsOccupyingLocalResources().isEmpty()).isFalse();
            reading.readRest();
        }
        assertThat(pair.consumer().gauge("remoteBytesRead")).isZero();
        Sample local = copying(false).write(pair.producer(), 1, 1);
        eventually(
                () ->
                        assertThat(needed.getPartitionsOccupyingLocalResources())
                                .containsExactly(local.output().id()));
    }
}
