package io.spillway.it.jobs;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;

/** What the tests behind {@code make cluster-test} share. */
final class RealClusters {
    static final String TAG = "cluster";

    /** Marks the tests that wait for minutes. */
    static final String SLOW = "slow";

    /** Marks the tests behind {@code make cluster-test-remote}. */
    static final String REMOTE = "remote";

    /** What the README's lines must keep to, even for a job that always throws. */
    private static final long MAX_JOB_MINUTES = 5;

    private RealClusters() {}

    static StandaloneCluster startJobManager(NodeSpec spec) throws IOException {
        return new StandaloneCluster(logs(), spec);
    }

    static Path logs() {
        return Path.of(System.getProperty("test.root"), "target", "cluster-test");
    }

    /** A process that has a small file system of its own in this folder. */
    static NodeSpec withTmpfs(NodeSpec node, Path folder, int mib) throws Exception {
        String mount = "mount -t tmpfs -o size=" + mib + "m tmpfs \"$0\" && exec \"$@\"";
        List<String> launcher = List.of("unshare", "-Urm", "sh", "-c", mount, folder.toString());
        var trial =
                new ProcessBuilder(Stream.concat(launcher.stream(), Stream.of("true")).toList());
        assumeTrue(trial.start().waitFor() == 0, "a process may have a mount of its own");
        return node.launchedBy(launcher);
    }

    /** Waits until a job has ended in any way, and checks that the JobManager outlived it. */
    static JobClient awaitEnd(StandaloneCluster cluster, JobClient job) throws Exception {
        CompletableFuture.anyOf(
                        job.getJobExecutionResult().handle((result, failure) -> job),
                        cluster.jobManager().onExit())
                .get(MAX_JOB_MINUTES, MINUTES);
        assertThat(cluster.jobManager().onExit()).as("the JobManager's exit code").isNotDone();
        return job;
    }
}
