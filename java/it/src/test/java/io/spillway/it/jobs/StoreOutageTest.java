package io.spillway.it.jobs;

import static io.spillway.it.jobs.StoreRig.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.jobs.CopyingCluster.Host;
import io.spillway.it.jobs.Relay.Mode;
import io.spillway.it.jobs.StoreRig.Held;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.ManyCopiesJob;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Jobs with healthy disks, on real processes, while their S3 store fails or throttles. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.EACH_CLIENT)
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class StoreOutageTest {
    private static final long COUNT = 20_000;
    private static final int TASKS = 4;

    @RegisterExtension private final StoreRig rig = new StoreRig();

    /** In mid-job the TaskManagers have seen the lease, so it is their uploads that fail. */
    @ParameterizedTest
    @CsvSource({
        "BUSY,false",
        "BUSY,true",
        "DOWN,false",
        "DOWN,true",
        "SILENT,false",
        "SILENT,true"
    })
    void anOutageRerunsNothingAndCostsAtMostThirtySeconds(Mode trouble, boolean isInMidJob)
            throws Exception {
        StandaloneCluster flink = rig.cluster().flink;
        // The first job of a cluster is slow, which would hide what the outage costs.
        runThreeStages(flink, Mode.FINE, isInMidJob);
        Duration healthy = runThreeStages(flink, Mode.FINE, isInMidJob);
        Duration troubled = runThreeStages(flink, trouble, isInMidJob);

        StoreRig.report(
                "%s %s: %d s longer",
                trouble,
                isInMidJob ? "in mid-job" : "from the start",
                troubled.minus(healthy).toSeconds());
        assertThat(troubled.minus(healthy)).isLessThanOrEqualTo(Duration.ofSeconds(30));
    }

    /** Returns the time that the job took, without that in which the test held it. */
    private Duration runThreeStages(StandaloneCluster flink, Mode trouble, boolean isInMidJob)
            throws Exception {
        Turnstile second = rig.turnstile();
        Turnstile third = rig.turnstile();
        rig.relay().turn(isInMidJob ? Mode.FINE : trouble);
        long start = System.nanoTime();
        JobClient job = submitThreeStages(flink, Settings.DEFAULTS, second, third);
        if (isInMidJob) {
            rig.relay().turn(trouble);
        }
        second.open();
        StoreRig.held(job, third, TASKS);

        long heldAt = System.nanoTime();
        if (trouble == Mode.FINE) {
            // The first stage's copies have gone with its release.
            awaitCopies(flink, TASKS);
        } else {
            awaitTheAlert(flink);
        }
        long heldNanos = System.nanoTime() - heldAt;
        third.open();

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        Duration time = Duration.ofNanos(System.nanoTime() - start - heldNanos);
        assertThat(flink.rest().attempts(job.getJobID())).allMatch(task -> task.number() == 0);
        if (trouble == Mode.FINE) {
            rig.store().awaitEmpty();
        }
        return time;
    }

    /** Returns when the second stage is held. */
    private static JobClient submitThreeStages(
            StandaloneCluster flink, Settings settings, Turnstile second, Turnstile third)
            throws Exception {
        var environment = flink.environment(settings);
        var numbers =
                Numbers.scatter(Numbers.upTo(environment, COUNT, TASKS))
                        .map(second.beforeReading())
                        .setParallelism(TASKS)
                        .rebalance()
                        .map(third.beforeReading())
                        .setParallelism(TASKS);
        Tally.take(numbers, TASKS);
        return StoreRig.held(environment.executeAsync(), second, TASKS).job();
    }

    @Test
    void copiesCatchUpAndThenAKilledTaskManagerRerunsNoProducer() throws Exception {
        CopyingCluster cluster = rig.cluster();
        Turnstile second = rig.turnstile();
        Turnstile third = rig.turnstile();
        Settings restarts = Settings.restarts(20).with("restart-strategy.fixed-delay.delay", "2s");
        JobClient job = submitThreeStages(cluster.flink, restarts, second, third);
        rig.relay().turn(Mode.BUSY);
        second.open();
        StoreRig.held(job, third, TASKS);
        awaitTheAlert(cluster.flink);
        assertThat(rig.store().copies()).isLessThanOrEqualTo(TASKS);

        rig.relay().turn(Mode.FINE);
        long start = System.nanoTime();
        awaitCopies(cluster.flink, TASKS);
        StoreRig.report("caught up in %.0f s", (System.nanoTime() - start) / 1e9);
        Collections.max(cluster.hosts(), Comparator.comparingLong(Host::storedBytes)).destroy();
        third.open();

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
        assertThat(cluster.flink.rest().attempts(job.getJobID()))
                .filteredOn(task -> task.number() > 0)
                .as("the tasks that ran again")
                .hasSize(StandaloneCluster.SLOTS_PER_TASK_MANAGER)
                .allMatch(task -> task.stage().contains(Tally.OPERATOR));
    }

    @ParameterizedTest
    @CsvSource({"DOWN", "SILENT"})
    void processesStartWhileTheStoreIsDownAndCopyOnceItIsBack(Mode trouble) throws Exception {
        rig.relay().turn(trouble);
        StandaloneCluster flink = rig.startJobManager(rig.node());
        flink.awaitRegistered(flink.addTaskManager(rig.node()));
        BulkJob bulk = new BulkJob(MIB, 4, 2);
        Held held = rig.hold(flink, bulk, Settings.DEFAULTS);
        awaitTheAlert(flink);
        assertThat(rig.store().entries()).isEmpty();

        rig.relay().turn(Mode.FINE);
        awaitCopies(flink, bulk.producers());
        RemoteClusterTest.delete(flink.files().ofSpillway());
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(bulk.expected());
    }

    @Test
    void fiftyRequestsASecondFailNothing() throws Exception {
        CopyingCluster cluster = rig.cluster();
        ManyCopiesJob many = new ManyCopiesJob(8, 50);
        rig.relay().turn(Mode.RATIONED);
        long start = System.nanoTime();
        Held held = rig.hold(cluster.flink, many);
        awaitCopies(cluster.flink, many.partitions());
        RemoteClusterTest.delete(cluster.localFiles());
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(many.expected());
        double seconds = (System.nanoTime() - start) / 1e9;
        rig.store().awaitEmpty();
        StoreRig.report("rationed: %.0f s, %d refusals", seconds, rig.relay().hindered());
        assertThat(rig.relay().hindered()).isPositive();
    }

    /** The shipped alert fires on this gauge. */
    private static void awaitTheAlert(StandaloneCluster flink) throws Exception {
        Await.until(
                "bytes lack a copy", () -> flink.rest().spillway("bytesWithoutCopy").orElse(0) > 0);
    }

    private void awaitCopies(StandaloneCluster flink, int partitions) throws Exception {
        Await.until(
                "all copies are whole",
                () ->
                        flink.rest().spillway("bytesWithoutCopy").orElse(1) == 0
                                && rig.store().copies() == partitions);
    }
}
