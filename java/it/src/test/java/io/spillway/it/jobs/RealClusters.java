package io.spillway.it.jobs;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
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
        return new StandaloneCluster(
                Path.of(System.getProperty("test.root"), "target", "cluster-test"), spec);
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
