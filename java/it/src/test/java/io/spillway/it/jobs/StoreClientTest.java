package io.spillway.it.jobs;

import static io.spillway.it.jobs.StoreRig.MIB;
import static io.spillway.testkit.jobs.Turnstile.NO_HOLD;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.jobs.StoreRig.Held;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.S3Store;
import io.spillway.testkit.remote.S3Tokens;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What Flink's S3 clients do on their own, on real processes: tokens, entropy and staging. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.EACH_CLIENT)
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class StoreClientTest {
    private static final BulkJob BULK = new BulkJob(40 * MIB, 2, 2);

    @RegisterExtension private final StoreRig rig = new StoreRig();
    @TempDir private Path scratch;

    @Test
    void delegationTokensAloneAreEnough() throws Exception {
        NodeSpec node = S3Tokens.asOnlyCredentials(rig.node(), scratch);
        StandaloneCluster flink = rig.startJobManager(node);
        flink.awaitRegistered();
        // So the TaskManager's client is made, and fails, before any token has come.
        flink.jobManager().freeze();
        FlinkProcess taskManager = flink.addTaskManager(node);
        StoreRig.awaitLog(taskManager, "Spillway cannot reach");
        flink.jobManager().thaw();
        flink.awaitRegistered(taskManager);

        Held held = rig.hold(flink, BULK, Settings.DEFAULTS);
        assertThat(rig.store().copies()).isEqualTo(BULK.producers());
        RemoteClusterTest.delete(flink.files().ofSpillway());
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(BULK.expected());
    }

    @Test
    void theEntropyKeyIsInNoRequest() throws Exception {
        String folder = S3Store.FOLDER + "/_entropy_/below";
        NodeSpec node =
                rig.node()
                        .with(
                                Settings.DEFAULTS
                                        .with("s3.entropy.key", "_entropy_")
                                        .with("spillway.remote.dir", folder));
        rig.relay().takeRequests();
        StandaloneCluster flink = rig.startJobManager(node);
        flink.awaitRegistered(flink.addTaskManager(node));
        Held held = rig.hold(flink, BULK, Settings.DEFAULTS);

        assertThat(rig.store().copies()).isEqualTo(BULK.producers());
        assertThat(rig.store().entries()).allMatch(entry -> entry.startsWith("below/"));
        assertThat(rig.command(flink.jobManager(), "verify " + folder))
                .contains(BULK.producers() + " whole, 0 failed");
        RemoteClusterTest.delete(flink.files().ofSpillway());
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(BULK.expected());
        // Hadoop's client marks the folder that it has emptied.
        Await.until("the run is gone", () -> List.of("below/").containsAll(rig.store().entries()));
        rig.relay().awaitQuiet();
        rig.store().delete("below/");
        assertThat(rig.relay().takeRequests()).noneMatch(line -> line.contains("_entropy_"));
    }

    /** As in a container, the shuffle's files and the client's staging share one disk. */
    @Test
    void aFullStagingDiskFailsNothingWhileRoomIsHeldAndThenIsNamed() throws Exception {
        Path disk = Files.createDirectory(scratch.resolve("small"));
        Settings staging =
                Settings.DEFAULTS
                        .with("env.java.opts.taskmanager", "-Djava.io.tmpdir=" + disk)
                        .with("fs.s3a.buffer.dir", disk);
        NodeSpec node =
                rig.node()
                        .with(
                                Settings.DEFAULTS
                                        .with("spillway.remote.policy", "overflow")
                                        .with("heartbeat.timeout", "20s"));
        StandaloneCluster flink = rig.startJobManager(node);
        FlinkProcess taskManager =
                flink.addTaskManager(RealClusters.withTmpfs(node.with(staging), disk, 256), disk);
        flink.awaitRegistered(taskManager);
        Path filler = taskManager.seenFromInside(disk.resolve("filler"));

        assertThat(Jobs.tally(runOnAFullDisk(flink, filler))).isEqualTo(BULK.expected());
        assertThat(taskManager.log()).contains("goes on in the remote folder");
        rig.store().awaitEmpty();

        // The room that was freed is still too little to be held again.
        assertThat(Jobs.failure(runOnAFullDisk(flink, filler)))
                .contains("stages uploads on a local disk", disk + " has ");
    }

    private JobClient runOnAFullDisk(StandaloneCluster flink, Path filler) throws Exception {
        Turnstile producers = rig.turnstile();
        var environment = flink.environment(Settings.DEFAULTS);
        BULK.plan(environment, producers.beforeReading(), NO_HOLD);
        JobClient job = StoreRig.held(environment.executeAsync(), producers, 2).job();
        StoreRig.settled(flink, "remotePuts");
        try (OutputStream out = Files.newOutputStream(filler, CREATE, APPEND)) {
            while (true) {
                out.write(new byte[64 << 10]);
            }
        } catch (IOException full) {
            assertThat(filler.toFile().getUsableSpace()).isZero();
        }
        producers.open();
        return RealClusters.awaitEnd(flink, job);
    }
}
