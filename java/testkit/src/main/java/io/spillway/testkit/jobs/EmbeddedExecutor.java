package io.spillway.testkit.jobs;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.CacheSupportedPipelineExecutor;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient.JobFinalizationBehavior;
import org.apache.flink.util.AbstractID;

/** Sends an environment's jobs straight to a running cluster, so no polling blurs their times. */
final class EmbeddedExecutor
        implements PipelineExecutorServiceLoader,
                PipelineExecutorFactory,
                CacheSupportedPipelineExecutor {
    static final String NAME = "embedded-cluster";

    private final MiniCluster cluster;

    EmbeddedExecutor(MiniCluster cluster) {
        this.cluster = cluster;
    }

    @Override
    public CompletableFuture<JobClient> execute(
            Pipeline job, Configuration options, ClassLoader classLoader) throws Exception {
        return Submission.submit(cluster, job, options)
                .thenApply(
                        submitted ->
                                new MiniClusterJobClient(
                                        submitted.getJobID(),
                                        cluster,
                                        classLoader,
                                        JobFinalizationBehavior.NOTHING));
    }

    @Override
    public CompletableFuture<Set<AbstractID>> listCompletedClusterDatasetIds(
            Configuration options, ClassLoader classLoader) {
        return cluster.listCompletedClusterDatasetIds();
    }

    @Override
    public CompletableFuture<Void> invalidateClusterDataset(
            AbstractID id, Configuration options, ClassLoader classLoader) {
        return cluster.invalidateClusterDataset(id);
    }

    @Override
    public PipelineExecutorFactory getExecutorFactory(Configuration options) {
        return this;
    }

    @Override
    public Stream<String> getExecutorNames() {
        return Stream.of(NAME);
    }

    @Override
    public String getName() {
        return NAME;
    }

    @Override
    public boolean isCompatibleWith(Configuration options) {
        return true;
    }

    @Override
    public PipelineExecutor getExecutor(Configuration options) {
        return this;
    }
}
