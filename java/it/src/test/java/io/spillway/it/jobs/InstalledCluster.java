package io.spillway.it.jobs;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.util.List;
import org.apache.flink.core.execution.JobClient;

/** A JobManager and two TaskManagers, with the plugin's jar and the README's lines. */
final class InstalledCluster implements AutoCloseable {
    final Settings lines = Manual.installLines();
    final StandaloneCluster flink;

    private final NodeSpec node =
            NodeSpec.STOCK.withJars(List.of(NodeSpec.suppliedPath("spillway.jar"))).with(lines);
    private FlinkProcess older;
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
        killTaskManager(younger);
    }

    void killTaskManager(FlinkProcess victim) throws IOException {
        victim.kill();
        older = victim == older ? younger : older;
        younger = flink.addTaskManager(node);
    }

    JobClient awaitEnd(JobClient job) throws Exception {
        return RealClusters.awaitEnd(flink, job);
    }

    @Override
    public void close() throws IOException {
        flink.close();
    }
}
