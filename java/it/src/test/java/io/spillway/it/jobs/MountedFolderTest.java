package io.spillway.it.jobs;

import static io.spillway.it.jobs.StoreRig.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.jobs.StoreRig.Held;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.remote.LocalStore;
import io.spillway.testkit.remote.TokenFileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Remote folders that a TaskManager cannot use at first, or ever. On real processes. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.MOUNTED)
class MountedFolderTest {
    private static final BulkJob BULK = new BulkJob(MIB, 4, 2);

    @RegisterExtension private final StoreRig rig = new StoreRig();
    @TempDir private Path scratch;

    private Path folder() {
        return ((LocalStore) rig.store()).directory();
    }

    @Test
    void delegationTokensAloneAreEnough() throws Exception {
        Settings tokens =
                Settings.DEFAULTS
                        .with("spillway.remote.dir", TokenFileSystem.SCHEME + "://" + folder())
                        .with("security.delegation.token.provider.s3-hadoop.enabled", false)
                        .with("security.delegation.token.provider.s3-presto.enabled", false)
                        .with("security.delegation.token.provider.s3-native.enabled", false);
        NodeSpec node =
                rig.node()
                        .with(tokens)
                        .withJars(StandaloneCluster.jobJars())
                        .withJars(List.of(TokenFileSystem.writeServices(scratch.resolve("t.jar"))));
        StandaloneCluster flink = rig.startJobManager(node);
        FlinkProcess taskManager = flink.addTaskManager(node);
        flink.awaitRegistered(taskManager);
        assertThat(taskManager.log()).contains("Spillway cannot reach", TokenFileSystem.REFUSAL);

        Held held = rig.hold(flink, BULK, Settings.DEFAULTS);
        assertThat(rig.store().copies()).isEqualTo(BULK.producers());
        RemoteClusterTest.delete(flink.files().ofSpillway());
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(BULK.expected());
    }

    @Test
    void aPathThatIsAnotherFolderOnTheTaskManagerGetsNoCopyAndIsSaidLoudly() throws Exception {
        StandaloneCluster flink = rig.startJobManager(rig.node());
        FlinkProcess taskManager =
                flink.addTaskManager(RealClusters.withTmpfs(rig.node(), folder(), 16));
        flink.awaitRegistered(taskManager);

        Held held = rig.hold(flink, BULK, Settings.DEFAULTS);
        StoreRig.awaitLog(taskManager, "no copy is written to");
        assertThat(taskManager.log()).containsPattern("ERROR .* another folder on each host");
        assertThat(StoreRig.settled(flink, "bytesWithoutCopy")).isGreaterThanOrEqualTo(MIB);
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(BULK.expected());
        assertThat(taskManager.seenFromInside(folder())).isEmptyDirectory();
    }

    @Test
    void theUmaskDecidesWhoCanReadTheObjects() throws Exception {
        NodeSpec node =
                rig.node().launchedBy(List.of("sh", "-c", "umask 027 && exec \"$@\"", "sh"));
        StandaloneCluster flink = rig.startJobManager(node);
        flink.awaitRegistered(flink.addTaskManager(node));
        Held held = rig.hold(flink, BULK, Settings.DEFAULTS);

        assertThat(rig.store().copies()).isEqualTo(BULK.producers());
        for (String entry : rig.store().entries()) {
            Path path = folder().resolve(entry);
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                    .isEqualTo(Files.isDirectory(path) ? "rwxr-x---" : "rw-r-----");
        }
        held.turnstile().open();
        assertThat(Jobs.tally(held.job())).isEqualTo(BULK.expected());
    }
}
