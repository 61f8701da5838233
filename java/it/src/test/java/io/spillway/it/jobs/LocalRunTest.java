package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.LocalJob;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code flink run -t local}, which starts a MiniCluster from inside the job. */
@Tag(RealClusters.TAG)
class LocalRunTest {
    private static final Path JOB_JAR = StandaloneCluster.jobJars().get(0);

    @TempDir private Path scratch;

    @Test
    void aJobRunsWithASecondCopyOfThePluginInItsJar() throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        turnstile.open();
        Path jar = merge(NodeSpec.suppliedPath("spillway.jar"), JOB_JAR);

        FlinkProcess client = LocalJob.start(NodeSpec.spillway(), jar, turnstile, scratch);

        int exitCode = client.awaitExit();
        assertThat(client.log()).contains(Tally.ofNumbersUpTo(LocalJob.COUNT).toString());
        assertThat(exitCode).isZero();
    }

    @Test
    void sigtermLeavesNoFile() throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        FlinkProcess client = LocalJob.start(NodeSpec.spillway(), JOB_JAR, turnstile, scratch);
        turnstile.awaitArrivals(LocalJob.TASKS);
        var files = new ClusterFiles(scratch).ofSpillway();
        assertThat(files).hasSize(LocalJob.TASKS);

        client.terminate();

        assertThat(files.get(0).getParentFile()).doesNotExist();
    }

    private Path merge(Path pluginJar, Path jobJar) throws IOException {
        Path merged = Files.copy(pluginJar, scratch.resolve("job.jar"));
        try (FileSystem from = FileSystems.newFileSystem(jobJar);
                FileSystem to = FileSystems.newFileSystem(merged);
                Stream<Path> entries = Files.walk(from.getPath("/io/spillway/testkit"))) {
            for (Path entry : entries.toList()) {
                Files.copy(entry, to.getPath(entry.toString()));
            }
        }
        return merged;
    }
}
