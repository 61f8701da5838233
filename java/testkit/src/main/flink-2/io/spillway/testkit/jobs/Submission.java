package io.spillway.testkit.jobs;

import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobSubmissionResult;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.client.deployment.executors.PipelineExecutorUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** Submits a job as Flink 2's client does: as a stream graph, which the scheduler may rewrite. */
final class Submission {
    private Submission() {}

    static CompletableFuture<JobSubmissionResult> submit(
            MiniCluster cluster, Pipeline job, Configuration options) throws Exception {
        StreamGraph graph = PipelineExecutorUtils.getStreamGraph(job, options);
        graph.serializeUserDefinedInstances();
        return cluster.submitJob(graph);
    }
}
