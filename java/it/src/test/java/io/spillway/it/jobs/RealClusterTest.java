package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.LongPredicate;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** A JobManager and two TaskManagers of Flink's distribution, with only the plugin's jar added. */
@Tag(RealClusters.TAG)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RealClusterTest {
    private static final long COUNT = 2_000_000;
    private static final int TASKS = 2 * StandaloneCluster.SLOTS_PER_TASK_MANAGER;

    /** A length, a tag, a timestamp and the number. */
    private static final long RECORD_BYTES = 4 + 1 + 8 + 8;

    /** The delay lets the JobManager notice a dead TaskManager before the attempts run out. */
    private static final Settings RESTARTS =
            Settings.restarts(60).with("restart-strategy.fixed-delay.delay", "500ms");

    @AutoClose private static StandaloneCluster cluster;
    private static NodeSpec node;
    private static FlinkProcess first;
    private static FlinkProcess second;

    private Turnstile turnstile;

    @BeforeAll
    static void startCluster() throws Exception {
        node = NodeSpec.spillway().with(Jobs.QUICK_NOT_FOUND.with("heartbeat.interval", "1s"));
        cluster = RealClusters.startJobManager(node);
        first = cluster.addTaskManager(node);
        second = cluster.addTaskManager(node);
        cluster.awaitRegistered(first, second);
    }

    @BeforeEach
    void makeTurnstile(@TempDir Path scratch) throws IOException {
        turnstile = new Turnstile(scratch);
    }

    @AfterEach
    void noFileStaysAndNoTaskManagerHasDied() throws Exception {
        Await.until("no shuffle file is left", () -> cluster.files().all().isEmpty());
        cluster.awaitRegistered(first, second);
    }

    @Test
    @Order(1) // The counters start at zero.
    void theRestApiShowsTheMetricsOfAKnownJob() throws Exception {
        JobClient job = hold(turnstile.beforeReading());

        long onDisk = cluster.files().ofSpillway().stream().mapToLong(File::length).sum();
        awaitMetric("livePartitions", TASKS);
        awaitMetric("diskBytesInUse", onDisk);
        awaitMetric("storedBytesWritten", onDisk);
        awaitMetric("rawBytesDecoded", 0);
        long raw = cluster.rest().spillway("rawBytesWritten").orElseThrow();
        // Each channel also carries a watermark and the events that end it.
        assertThat(raw)
                .isBetween(COUNT * RECORD_BYTES, COUNT * RECORD_BYTES + 100 * TASKS * TASKS)
                .isGreaterThan(onDisk);

        turnstile.open();

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        awaitMetric("releasedByScheduler", TASKS);
        awaitMetric(
                "rawBytesDecoded",
                decoded -> decoded >= COUNT * RECORD_BYTES && decoded <= raw + 100 * TASKS * TASKS);
        awaitMetric("storedBytesRead", read -> read > 0.99 * onDisk && read < 1.01 * onDisk);
        for (String name :
                List.of(
                        "livePartitions",
                        "liveViews",
                        "diskBytesInUse",
                        "releasedByConsumption",
                        "checksumFailures")) {
            awaitMetric(name, 0);
        }
    }

    @Test
    void aCorruptedFileIsProducedAgain() throws Exception {
        JobClient job = hold(turnstile.beforeReading());
        File file = cluster.files().largestOfSpillway();

        ClusterFiles.flipBit(file);

        turnstile.open();
        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(cluster.rest().failures(job.getJobID()))
                .anyMatch(trace -> trace.contains(file.getName()));
        awaitMetric("checksumFailures", failures -> failures > 0);
    }

    @Test
    void cancellingAJobLeavesNoFile() throws Exception {
        JobClient job = hold(turnstile.atRecord(1000));

        job.cancel().get();

        Await.until("no shuffle file is left", () -> cluster.files().all().isEmpty());
        awaitMetric("livePartitions", 0);
    }

    @Test
    void aTaskManagerKilledInMidReadCostsARerunAndItsSuccessorRemovesItsFiles() throws Exception {
        JobClient job = hold(turnstile.atRecord(1000));
        List<File> stores = stores();

        second.kill();
        assertThat(stores).allSatisfy(store -> assertThat(store).isNotEmptyDirectory());
        second = cluster.addTaskManager(node);
        turnstile.open();
        cluster.awaitRegistered(first, second);

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(cluster.rest().failures(job.getJobID())).isNotEmpty();
        Await.until("the orphans are gone", () -> cluster.files().all().isEmpty());
        assertThat(stores).filteredOn(File::exists).as("the live TaskManager's folder").hasSize(1);
    }

    @Test
    void sigtermLeavesNoFileEvenUnderTasksThatIgnoreInterrupts() throws Exception {
        JobClient job = hold(turnstile.afterReading());
        List<File> stores = stores();

        second.terminate();

        List<File> left = stores.stream().filter(File::exists).toList();
        second = cluster.addTaskManager(node);
        turnstile.open();
        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(left).as("the live TaskManager's folder").hasSize(1);
    }

    private static List<File> stores() {
        List<File> stores =
                cluster.files().ofSpillway().stream().map(File::getParentFile).distinct().toList();
        assertThat(stores).hasSize(2);
        return stores;
    }

    private JobClient hold(MapFunction<Long, Long> point) throws Exception {
        var environment = cluster.environment(RESTARTS);
        Numbers.planExchange(environment, COUNT, TASKS, point);
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(TASKS);
        assertThat(cluster.files().ofSpillway()).hasSize(TASKS);
        return job;
    }

    private static void awaitMetric(String name, long expected) throws Exception {
        awaitMetric(name, value -> value == expected);
    }

    private static void awaitMetric(String name, LongPredicate isRight) throws Exception {
        Await.until(
                "REST shows the right " + name,
                () -> cluster.rest().spillway(name).stream().anyMatch(isRight));
    }
}
