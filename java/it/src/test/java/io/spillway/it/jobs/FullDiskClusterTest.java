package io.spillway.it.jobs;

import static io.spillway.testkit.jobs.Turnstile.NO_HOLD;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.ElasticJobManager;
import io.spillway.testkit.cluster.FileJoin;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Sampler;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.RemoteStore;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Jobs that need more disk than they have, or fewer TaskManagers, on real processes. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Timeout(value = 20, unit = TimeUnit.MINUTES)
class FullDiskClusterTest {
    private static final long MIB = 1 << 20;
    private static final Settings NO_RESTARTS = Settings.DEFAULTS;

    @TempDir private Path scratch;
    private RemoteStore store;
    private StandaloneCluster cluster;

    static Stream<String> stores() {
        return Stream.of(System.getProperty("remote.stores", "file").split(","));
    }

    static Stream<Arguments> storesAndPolicies() {
        return stores().flatMap(
                        store ->
                                Stream.of("durable", "Overflow")
                                        .map(policy -> Arguments.of(store, policy)));
    }

    @AfterEach
    void stop() {
        IOUtils.closeAllQuietly(cluster, store);
    }

    private NodeSpec nodeWith(String kind, String policy) throws Exception {
        store = RemoteStore.start(kind, Files.createTempDirectory(scratch, "store-"));
        Settings own = store.settings().with("spillway.remote.policy", policy);
        return NodeSpec.spillway().with(own);
    }

    private FlinkProcess start(NodeSpec node) throws Exception {
        cluster = RealClusters.startJobManager(node);
        FlinkProcess taskManager = cluster.addTaskManager(node);
        cluster.awaitRegistered(taskManager);
        return taskManager;
    }

    private JobClient submit(BulkJob job, Settings settings, MapFunction<Long, Long> inConsumers)
            throws Exception {
        var environment = cluster.environment(settings);
        job.plan(environment, NO_HOLD, inConsumers);
        return environment.executeAsync();
    }

    private void run(BulkJob job) throws Exception {
        assertThat(Jobs.tally(submit(job, NO_RESTARTS, NO_HOLD))).isEqualTo(job.expected());
    }

    private void awaitMetric(String name, long atLeast) throws Exception {
        Await.until(
                name + " reaches " + atLeast,
                () -> cluster.rest().spillway(name).orElse(-1) >= atLeast);
    }

    @ParameterizedTest
    @MethodSource("storesAndPolicies")
    void aJoinOfTwentyTimesTheQuotaIsRightAndNeverPassesIt(String kind, String policy)
            throws Exception {
        Settings tight =
                Settings.DEFAULTS
                        .with("spillway.disk.max-size", "1 MB")
                        .with("spillway.codec", "none");
        start(nodeWith(kind, policy).with(tight));
        FileJoin join = FileJoin.writeTo(scratch);

        // The partitions of 4 tasks are larger than the quota, and those of 32 fit it.
        long written = 0;
        for (int tasks : List.of(4, 32)) {
            var environment =
                    cluster.environment(
                            NO_RESTARTS.with(
                                    "execution.batch.adaptive.auto-parallelism.default-source-parallelism",
                                    tasks));
            join.plan(environment, NO_HOLD, tasks);
            JobClient job = environment.executeAsync();
            long peak =
                    Sampler.peak(Sampler.during(job.getJobExecutionResult(), 1, this::localBytes));

            assertThat(Jobs.tally(job)).isEqualTo(FileJoin.expected());
            assertThat(peak).isLessThanOrEqualTo(MIB);
            written += 20 * MIB;
            awaitMetric("storedBytesWritten", written);
            store.awaitEmpty();
        }
    }

    /** The lesser of two looks, since a file may go and another grow during one. */
    private long localBytes() {
        List<File> files = cluster.files().ofSpillwayWithFetched();
        long[] first = files.stream().mapToLong(File::length).toArray();
        long bytes = 0;
        for (int index = 0; index < first.length; index++) {
            bytes += Math.min(first[index], files.get(index).length());
        }
        return bytes;
    }

    @ParameterizedTest
    @MethodSource("storesAndPolicies")
    void aFileSystemThatFillsUpCostsNothing(String kind, String policy) throws Exception {
        FlinkProcess taskManager = startOnASmallDisk(nodeWith(kind, policy));

        run(new BulkJob(400 * MIB, 16, 8));
        run(new BulkJob(150 * MIB, 1, 20));

        assertThat(taskManager.log())
                .contains("goes on in the remote folder", "are left to others");
        store.awaitEmpty();
    }

    @Test
    void withNoRemoteFolderAFullDiskIsNamedAndRetried() throws Exception {
        startOnASmallDisk(NodeSpec.spillway());

        JobClient job = submit(new BulkJob(150 * MIB, 1, 2), Settings.restarts(1), NO_HOLD);

        assertThat(Jobs.failure(job))
                .contains("the disk is full", "the store holds", " of " + 128 * MIB + " bytes free")
                .contains("io.tmp.dirs", "spillway.remote.dir");
        assertThat(mostRestarts(job)).isEqualTo(1);
    }

    /** The TaskManager's own files and 100 MiB fit. It is mounted for that process alone. */
    private FlinkProcess startOnASmallDisk(NodeSpec node) throws Exception {
        Path disk = Files.createDirectory(scratch.resolve("small"));
        NodeSpec mounting = RealClusters.withTmpfs(node, disk, 128);
        cluster = RealClusters.startJobManager(node);
        FlinkProcess taskManager = cluster.addTaskManager(mounting, disk);
        cluster.awaitRegistered(taskManager);
        return taskManager;
    }

    @Test
    void withNoRemoteFolderAQuotaThatMustFailAgainSparesTheRestarts() throws Exception {
        start(NodeSpec.spillway().with(Settings.DEFAULTS.with("spillway.disk.max-size", "10mb")));

        JobClient onePartition =
                submit(new BulkJob(12 * MIB, 1, 2), Settings.restarts(50), NO_HOLD);
        assertThat(Jobs.failure(onePartition)).contains("the quota is reached", "a retry would");
        assertThat(mostRestarts(onePartition)).isZero();

        JobClient many = submit(new BulkJob(32 * MIB, 8, 2), Settings.restarts(50), NO_HOLD);
        assertThat(Jobs.failure(many)).contains("the quota is reached", "a retry would");
        assertThat(mostRestarts(many)).isBetween(1, 2);
    }

    private int mostRestarts(JobClient job) throws Exception {
        var attempts = cluster.rest().attempts(job.getJobID());
        return attempts.stream().mapToInt(task -> task.number()).max().orElseThrow();
    }

    @ParameterizedTest
    @MethodSource("stores")
    void aJobThatFitsSendsNothingUnderOverflow(String kind) throws Exception {
        start(nodeWith(kind, "overflow"));
        Turnstile turnstile = new Turnstile(scratch);
        BulkJob bulk = new BulkJob(100 * MIB, 4, 2);

        JobClient job = submit(bulk, NO_RESTARTS, turnstile.afterReading());
        turnstile.awaitArrivals(2);

        // The JobManager never learns of an overflow, and so cannot put the lease off until then.
        assertThat(store.entries())
                .as("nothing but the run's folder and its lease")
                .allMatch(entry -> entry.matches("spillway-[^/]+(/lease)?"));
        turnstile.open();
        assertThat(Jobs.tally(job)).isEqualTo(bulk.expected());
        awaitMetric("storedBytesRead", 100 * MIB);
        assertThat(cluster.rest().spillway("remoteBytesWritten")).hasValue(0);
    }

    @ParameterizedTest
    @MethodSource("stores")
    void anIdleTaskManagerIsReleasedBetweenStagesAndNothingRunsAgain(String kind) throws Exception {
        Settings eager =
                Settings.DEFAULTS
                        .with("slot.idle.timeout", "1s")
                        .with("resourcemanager.taskmanager-timeout", "1s");
        cluster =
                RealClusters.startJobManager(
                        ElasticJobManager.of(nodeWith(kind, "durable").with(eager)));
        cluster.awaitRegistered();
        Turnstile producers = new Turnstile(scratch);
        Turnstile consumer = new Turnstile(scratch);
        BulkJob bulk = new BulkJob(64 * MIB, 4, 1);
        var environment = cluster.environment(NO_RESTARTS);
        bulk.plan(environment, producers.beforeReading(), consumer.beforeReading());
        JobClient job = environment.executeAsync();
        producers.awaitArrivals(4);
        assertThat(cluster.rest().taskManagers()).hasSize(2);
        producers.open();
        consumer.awaitArrivals(1);

        Await.until("one is released", () -> cluster.rest().taskManagers().size() == 1);
        Await.until("its files are gone", () -> cluster.files().ofSpillway().size() == 2);
        consumer.open();

        assertThat(Jobs.tally(job)).isEqualTo(bulk.expected());
        assertThat(mostRestarts(job)).isZero();
        assertThat(cluster.jobManager().log()).contains("reads 2 inputs from their copies");
        store.awaitEmpty();
    }

    @ParameterizedTest
    @MethodSource("stores")
    void aPartitionOfSixGibGoesAndComesBackInBoundedObjectsAndFlatMemory(String kind)
            throws Exception {
        // A heap that is touched at the start leaves the growth to the shuffle. S3's signatures
        // need the optimising compiler.
        Settings own =
                Settings.DEFAULTS
                        .with("spillway.disk.max-size", "512mb")
                        .with(
                                "env.java.opts.taskmanager",
                                "-XX:+AlwaysPreTouch -XX:TieredStopAtLevel=4");
        FlinkProcess taskManager = start(nodeWith(kind, "durable").with(own));
        run(new BulkJob(1024 * MIB, 1, 20));
        long before = taskManager.peakResidentBytes();
        Turnstile turnstile = new Turnstile(scratch);
        BulkJob large = new BulkJob(6 * 1024 * MIB, 1, 20);

        JobClient job = submit(large, NO_RESTARTS, turnstile.beforeReading());
        while (turnstile.arrivals() == 0 && !job.getJobStatus().get().isTerminalState()) {
            Thread.sleep(200);
        }
        assertThat(store.largestObjectBytes()).isBetween(MIB, 16 * MIB);
        turnstile.open();

        assertThat(Jobs.tally(job)).isEqualTo(large.expected());
        awaitMetric("remoteBytesRead", 7 * 1024 * MIB);
        long after = taskManager.peakResidentBytes();
        System.out.printf(
                "%s: at most %d MiB resident for 1 GiB, %d for 6%n",
                kind, before / MIB, after / MIB);
        assertThat(after).isLessThan(before + 64 * MIB);
    }
}
