package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static io.spillway.it.spi.Nodes.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.testkit.spi.ShuffleNode;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The configuration and the dashboards of commit 41247dc keep working. Every name here is spelled
 * out, so that it cannot follow a change of the plugin.
 */
class ReleasedNamesTest {
    @RegisterExtension final Nodes nodes = new Nodes();

    private ShuffleNode start(String key, String value) throws Exception {
        return nodes.start(
                Nodes.FLINK
                        .with(
                                "shuffle-service-factory.class",
                                "io.spillway.flink.SpillwayShuffleServiceFactory")
                        .with(key, value));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "spillway.release-policy",
                "spillway.codec",
                "spillway.read-mode",
                "spillway.disk.max-size",
                "spillway.remote.policy",
                "spillway.remote.enabled"
            })
    void eachKeyIsStillRead(String key) {
        assertThatThrownBy(() -> start(key, "nonsense")).hasMessageContaining(key);
    }

    @ParameterizedTest
    @CsvSource({
        "spillway.release-policy, scheduler, 0",
        "spillway.release-policy, consumed, 1",
        "spillway.release-policy, INCREMENTAL, 1",
        "spillway.codec, auto, 0",
        "spillway.codec, fast, 0",
        "spillway.codec, small, 0",
        "spillway.codec, none, 0",
        "spillway.read-mode, pread, 0",
        "spillway.read-mode, mmap, 0",
        "spillway.disk.max-size, 200gb, 0",
        "spillway.remote.policy, durable, 0",
        "spillway.remote.policy, overflow, 0",
        "spillway.remote.enabled, true, 0",
        "spillway.remote.enabled, false, 0"
    })
    void eachValueStillShuffles(String key, String value, int consumed) throws Exception {
        ShuffleNode node = start(key, value);

        Sample.write(node, 1, 64).assertReadBy(node, 0);

        eventually(() -> assertThat(node.gauge("releasedByConsumption")).isEqualTo(consumed));
        assertThat(node.gauge("livePartitions")).isEqualTo(1 - consumed);
    }

    @Test
    void eachGaugeStillCounts() throws Exception {
        ShuffleNode node = nodes.start(SPILLWAY);
        Sample sample = Sample.write(node, 1, 64);
        sample.assertReadBy(node, 0);

        assertThat(node.gauge("diskBytesInUse")).isEqualTo(node.files().bytes());
        sample.output().release();

        for (String name :
                List.of(
                        "rawBytesWritten",
                        "storedBytesWritten",
                        "estimatedLz4BytesWritten",
                        "storedBytesRead",
                        "rawBytesDecoded",
                        "releasedByScheduler")) {
            assertThat(node.gauge(name)).as(name).isPositive();
        }
        for (String name :
                List.of(
                        "diskBytesInUse",
                        "livePartitions",
                        "liveViews",
                        "openFiles",
                        "releasedByConsumption",
                        "bytesFreedEarly",
                        "checksumFailures",
                        "diskQuotaBytes",
                        "undeletedFiles",
                        "remoteBytesWritten",
                        "remoteBytesRead",
                        "remoteRetries",
                        "overflowedPartitions",
                        "switchesToCopy",
                        "writeMemoryBytes",
                        "readMemoryBytes")) {
            eventually(() -> assertThat(node.gauge(name)).as(name).isZero());
        }
        assertThat(node.gauge("diskWaitMillis")).isNotNegative();
    }

    @Test
    void aRemoteFolderThatNoFileSystemServesIsStillRefused() {
        assertThatThrownBy(() -> start("spillway.remote.dir", "nosuch://bucket/shuffle"))
                .hasStackTraceContaining("spillway.remote.dir");
    }

    /** {@code ManualTest} checks that each gauge on that page exists. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "diskByJob",
                "Output.rawBytes",
                "Output.storedBytes",
                "Output.estimatedLz4Bytes",
                "Output.skew",
                "Output.copyWaitMillis",
                "Input.rawBytes",
                "Input.storedBytes",
                "Input.bytesFromCopy",
                "Input.waitMillis"
            })
    void eachOtherGaugeIsStillInTheManual(String name) {
        assertThat(Path.of(System.getProperty("test.root"), "docs", "metrics.md"))
                .content(UTF_8)
                .contains("| `" + name + "` |");
    }
}
