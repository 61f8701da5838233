package io.spillway.it.jobs;

import static io.spillway.it.jobs.StoreRig.MIB;
import static io.spillway.testkit.jobs.Turnstile.NO_HOLD;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.jobs.Relay.Mode;
import io.spillway.it.jobs.StoreRig.Held;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.ManyCopiesJob;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Nothing stays in an S3 store, however a job or its cluster ends. On real processes. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.EACH_CLIENT)
@Timeout(value = 15, unit = TimeUnit.MINUTES)
class StoreCleanupTest {
    private static final BulkJob SMALL = new BulkJob(MIB, 4, 1);

    @RegisterExtension private final StoreRig rig = new StoreRig();
    @TempDir private Path scratch;

    @Test
    void anApplicationClusterDeletesTwoThousandObjectsBeforeItExits() throws Exception {
        ManyCopiesJob many = new ManyCopiesJob(40, 50);
        Turnstile turnstile = rig.turnstile();
        rig.relay().turn(Mode.FAR);
        StandaloneCluster flink =
                rig.startJobManager(many.asApplication(rig.node(), turnstile, scratch));
        FlinkProcess taskManager =
                flink.addTaskManager(rig.node().withJars(StandaloneCluster.jobJars()));
        while (turnstile.arrivals() == 0) {
            assertThat(flink.jobManager().onExit()).isNotDone();
            Thread.sleep(200);
        }
        assertThat(rig.store().copies()).isEqualTo(many.partitions());

        turnstile.open();
        StoreRig.awaitLog(flink.jobManager(), "from state RUNNING to FINISHED");
        long start = System.nanoTime();
        // As a cluster manager does when the job has ended.
        taskManager.kill();

        assertThat(flink.jobManager().awaitExit()).isZero();
        StoreRig.report("the application exited after %.0f s", (System.nanoTime() - start) / 1e9);
        assertThat(flink.jobManager().log()).contains(many.expected().toString());
        assertThat(rig.store().entries()).isEmpty();
    }

    @Test
    void twentyCancelsDuringSlowUploadsLeaveNothing() throws Exception {
        StandaloneCluster flink = rig.cluster().flink;
        Relay relay = rig.relay();
        relay.turn(Mode.CRAWLING);
        for (int round = 0; round < 20; round++) {
            var environment = flink.environment(Settings.DEFAULTS);
            new BulkJob(6 * MIB, 2, 1).plan(environment, NO_HOLD, rig.turnstile().beforeReading());
            JobClient job = environment.executeAsync();
            String upload = "PUT .*" + job.getJobID() + ".*/part-.*";
            Await.until(
                    "an upload begins",
                    () -> relay.takeRequests().stream().anyMatch(line -> line.matches(upload)));
            job.cancel().get();
            Await.until("it is cancelled", () -> job.getJobStatus().get() == JobStatus.CANCELED);
        }

        relay.awaitQuiet();
        rig.store().awaitEmpty();
        relay.awaitQuiet();
        assertThat(rig.store().entries()).isEmpty();
    }

    @Test
    void theRunsOfAKilledJobManagerGoOnceTheirLeasesHaveRunOut() throws Exception {
        StandaloneCluster killed = rig.startJobManager(rig.node());
        FlinkProcess taskManager = killed.addTaskManager(rig.node());
        killed.awaitRegistered(taskManager);
        String forClean = runOf(rig.hold(killed, SMALL, Settings.DEFAULTS));
        String forSweep = runOf(rig.hold(killed, SMALL, Settings.DEFAULTS));
        killed.jobManager().kill();
        taskManager.kill();
        CopyingCluster living = rig.cluster();
        Held live = rig.hold(living.flink, SMALL, Settings.DEFAULTS);
        String liveRun = runOf(live);
        String aCopy =
                entriesOf(forClean).stream()
                        .filter(it -> it.endsWith("/part-last"))
                        .findFirst()
                        .orElseThrow();
        List<String> foreign =
                List.of(
                        "notes.txt",
                        forClean + "/notes.txt",
                        aCopy.replace("part-last", "part-of-mine"),
                        aCopy.replace(
                                forClean, "spillway-" + "0".repeat(32) + "-" + "0".repeat(32)));
        for (String entry : foreign) {
            rig.store().write(entry, "not Spillway's".getBytes(UTF_8));
        }
        age(forClean, Duration.ofHours(2));
        List<String> before = rig.store().entries();
        FlinkProcess home = killed.jobManager();

        assertThat(rig.command(home, "clean --dry-run --older-than 1h " + rig.folder()))
                .containsPattern(forClean + ": renewed .*, dead, would be deleted")
                .contains("4 runs in", "1 dead, 0 failed");
        assertThat(rig.store().entries()).isEqualTo(before);

        age(forSweep, Duration.ZERO);
        assertThat(rig.command(home, "clean --older-than 1s " + rig.folder()))
                .containsPattern(liveRun + ": renewed .*, live, kept")
                .contains("no lease, kept", "but for files that are not Spillway's");
        assertThat(objects(rig.store().entries()))
                .containsExactlyInAnyOrderElementsOf(
                        objects(before).stream()
                                .filter(it -> !it.startsWith(forClean) || foreign.contains(it))
                                .toList());

        age(forSweep, Duration.ofHours(25));
        killed.replaceJobManager(rig.node());
        Await.until("the next JobManager deletes it", () -> entriesOf(forSweep).isEmpty());
        assertThat(rig.store().entries()).containsAll(foreign);

        RemoteClusterTest.delete(living.localFiles());
        live.turnstile().open();
        assertThat(Jobs.tally(live.job())).isEqualTo(SMALL.expected());
        for (String entry : foreign) {
            rig.store().delete(entry);
        }
    }

    /** Without the markers that some clients write for folders. */
    private static List<String> objects(List<String> entries) {
        return entries.stream().filter(entry -> !entry.endsWith("/")).toList();
    }

    private String runOf(Held held) throws Exception {
        return entriesOf("spillway-" + held.job().getJobID()).get(0).split("/", 2)[0];
    }

    private List<String> entriesOf(String prefix) throws Exception {
        return rig.store().entries().stream().filter(entry -> entry.startsWith(prefix)).toList();
    }

    private void age(String run, Duration age) throws Exception {
        String lease = new String(rig.store().read(run + "/lease"), UTF_8);
        String renewed = "renewed " + Instant.now().minus(age).toEpochMilli();
        rig.store()
                .write(run + "/lease", lease.replaceFirst("renewed \\d+", renewed).getBytes(UTF_8));
    }
}
