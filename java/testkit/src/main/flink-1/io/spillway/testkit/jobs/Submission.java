package io.spillway.testkit.jobs;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobSubmissionResult;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.client.deployment.executors.PipelineExecutorUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;

/** Submits a job as Flink 1's client does: compiled to a job graph. */
final class Submission {
    private Submission() {}

    static CompletableFuture<JobSubmissionResult> submit(
            MiniCluster cluster, Pipeline job, Configuration options) throws Exception {
        return cluster.submitJob(
                PipelineExecutorUtils.getJobGraph(job, options, Submission.class.getClassLoader()));
    }
}
