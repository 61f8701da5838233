package io.spillway.flink.internals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.scheduler.adaptivebatch.DefaultAdaptiveExecutionHandler;
import org.apache.flink.runtime.scheduler.adaptivebatch.OperatorsFinished;
import org.apache.flink.runtime.scheduler.adaptivebatch.StreamGraphOptimizationStrategy;
import org.apache.flink.runtime.scheduler.adaptivebatch.StreamGraphOptimizer;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphContext;
import org.junit.jupiter.api.Test;

class JoinGuardTest {
    private static final CompletableFuture<JobShuffleContext> JOB = new CompletableFuture<>();
    private static final Queue<Integer> HEARD = new ConcurrentLinkedQueue<>();

    /** Only a real JobMaster shows whether the fields are there. With no TaskManager, it idles. */
    @Test
    @SuppressWarnings("try") // Flink declares what close() throws.
    void behindTheGuardAStrategyHearsOfEachStageOnce() throws Exception {
        Configuration options =
                Configuration.fromMap(
                        Map.of(
                                "shuffle-service-factory.class",
                                JobCatcher.class.getName(),
                                "execution.runtime-mode",
                                "batch",
                                "rest.bind-address",
                                "localhost",
                                StreamGraphOptimizationStrategy.STREAM_GRAPH_OPTIMIZATION_STRATEGY
                                        .key(),
                                ListeningJoinStrategy.class.getName()));
        Configuration ofJob = new Configuration(options);
        ofJob.setString("spillway.codec", "fast");
        var environment = new StreamExecutionEnvironment(ofJob);
        environment.fromSequence(1, 10).rebalance().map(number -> number);
        var noTaskManager =
                new MiniClusterConfiguration.Builder()
                        .setConfiguration(options)
                        .setNumTaskManagers(0)
                        .withRandomPorts();

        try (MiniCluster cluster = new MiniCluster(noTaskManager.build())) {
            cluster.start();
            StreamGraph plan = environment.getStreamGraph();
            plan.setJobId(new JobID());
            cluster.submitJob(plan).get();
            cluster.requestJobResult(plan.getJobID())
                    .thenAccept(
                            ended ->
                                    ended.getSerializedThrowable()
                                            .ifPresent(JOB::completeExceptionally));
            JobShuffleContext job = JOB.get();
            var handler =
                    PrivateFields.follow(
                            job,
                            DefaultAdaptiveExecutionHandler.class,
                            "jobMasterGateway",
                            "schedulerNG",
                            "adaptiveExecutionHandler");
            assertThat(heardOf(handler, 1, 2, 1)).containsExactly(1, 2, 1);

            JoinGuard guard = JoinGuard.install(job).orElseThrow();

            assertThat(heardOf(handler, 1, 2, 1, 3, 2)).containsExactly(1, 2, 3);
            JobVertex source = handler.getJobGraph().getVerticesAsArray()[0];
            assertThat(guard.mayBeReadTwice(source.getProducedDataSets().get(0).getId())).isFalse();
            assertThat(JobOptions.of(job).toMap()).containsEntry("spillway.codec", "fast");
        }
    }

    private static List<Integer> heardOf(Object handler, int... stages) throws Exception {
        HEARD.clear();
        var optimizer =
                PrivateFields.follow(handler, StreamGraphOptimizer.class, "streamGraphOptimizer");
        for (int stage : stages) {
            optimizer.onOperatorsFinished(new OperatorsFinished(List.of(stage), Map.of()), null);
        }
        return List.copyOf(HEARD);
    }

    @Test
    void aMissingFieldIsNamedAndNothingIsChanged() {
        HandlerWithoutGraph handler = new HandlerWithoutGraph();
        assertThatThrownBy(() -> JoinGuard.installIn(handler))
                .isInstanceOf(NoSuchFieldException.class)
                .hasMessageContaining("adaptiveGraphManager");
        assertThat(handler.streamGraphOptimizer.optimizationStrategies)
                .singleElement()
                .isInstanceOf(ListeningJoinStrategy.class);

        assertThatThrownBy(() -> JoinGuard.installIn(new Object()))
                .isInstanceOf(NoSuchFieldException.class)
                .hasMessageContaining("streamGraphOptimizer");
    }

    private static final class HandlerWithoutGraph {
        final Optimizer streamGraphOptimizer = new Optimizer();
    }

    private static final class Optimizer {
        final List<Object> optimizationStrategies =
                new ArrayList<>(List.of(new ListeningJoinStrategy()));
    }

    /** The scheduler makes it by name. */
    public static final class ListeningJoinStrategy implements StreamGraphOptimizationStrategy {
        @Override
        public boolean onOperatorsFinished(OperatorsFinished stage, StreamGraphContext context) {
            return HEARD.addAll(stage.getFinishedStreamNodeIds());
        }
    }

    /** Flink's own shuffle, which hands the job to the test. */
    public static final class JobCatcher extends NettyShuffleServiceFactory {
        @Override
        @SuppressWarnings("try")
        public NettyShuffleMaster createShuffleMaster(ShuffleMasterContext context) {
            return new NettyShuffleMaster(context) {
                @Override
                public void registerJob(JobShuffleContext job) {
                    super.registerJob(job);
                    JOB.complete(job);
                }
            };
        }
    }
}
