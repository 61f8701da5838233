package io.spillway.it.jobs;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.InstallLines;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.core.execution.JobClient;

/** A JobManager and two TaskManagers, with the plugin's jar and the README's lines. */
final class InstalledCluster implements AutoCloseable {
    /** What the README's lines must keep to, even for a job that always throws. */
    private static final long MAX_JOB_MINUTES = 5;

    final Settings lines = InstallLines.of(NodeSpec.suppliedPath("spillway.readme"));
    final StandaloneCluster flink;

    private final NodeSpec node =
            NodeSpec.STOCK.withJars(List.of(NodeSpec.suppliedPath("spillway.jar"))).with(lines);
    private final FlinkProcess older;
    private FlinkProcess younger;

    InstalledCluster() throws IOException {
        flink = RealClusters.startJobManager(node);
        older = flink.addTaskManager(node);
        younger = flink.addTaskManager(node);
    }

    /** Waits for two TaskManagers and no shuffle file, which is how each test must leave it. */
    void awaitIdle() throws Exception {
        flink.awaitRegistered(older, younger);
        Await.until("no shuffle file is left", () -> flink.files().all().isEmpty());
    }

    /** Sends SIGKILL to a TaskManager, and starts another as a supervisor would. */
    void killTaskManager() throws IOException {
        younger.kill();
        younger = flink.addTaskManager(node);
    }

    /** Waits until a job has finished or failed, and checks that the JobManager outlived it. */
    JobClient awaitEnd(JobClient job) throws Exception {
        CompletableFuture.anyOf(
                        job.getJobExecutionResult().handle((result, failure) -> job),
                        flink.jobManager().onExit())
                .get(MAX_JOB_MINUTES, MINUTES);
        assertThat(flink.jobManager().onExit()).as("the JobManager's exit code").isNotDone();
        return job;
    }

    @Override
    public void close() throws IOException {
        flink.close();
    }
}
