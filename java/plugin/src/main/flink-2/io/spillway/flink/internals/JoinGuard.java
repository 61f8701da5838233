package io.spillway.flink.internals;

import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.scheduler.adaptivebatch.AdaptiveBatchScheduler;
import org.apache.flink.runtime.scheduler.adaptivebatch.NonAdaptiveExecutionHandler;
import org.apache.flink.runtime.scheduler.adaptivebatch.OperatorsFinished;
import org.apache.flink.runtime.scheduler.adaptivebatch.StreamGraphOptimizationStrategy;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.streaming.api.graph.AdaptiveGraphManager;
import org.apache.flink.streaming.api.graph.StreamEdge;
import org.apache.flink.streaming.api.graph.StreamGraphContext;

/**
 * Makes it harmless to run a producer again in a job with adaptive joins.
 *
 * <p>The scheduler announces a stage to its join strategies each time that it finishes. The second
 * time they throw, and the JobManager exits. Behind the guard they hear of each stage once.
 */
@Internal
public final class JoinGuard {
    private final AdaptiveGraphManager graph;

    private JoinGuard(AdaptiveGraphManager graph) {
        this.graph = graph;
    }

    /**
     * Runs on the job's main thread, before scheduling starts. A failure has changed nothing.
     *
     * @return empty if the job's scheduler rewrites no join
     */
    public static Optional<JoinGuard> install(JobShuffleContext job)
            throws ReflectiveOperationException {
        Object scheduler =
                PrivateFields.follow(job, Object.class, "jobMasterGateway", "schedulerNG");
        if (!(scheduler instanceof AdaptiveBatchScheduler)) {
            return Optional.empty();
        }
        return installIn(PrivateFields.follow(scheduler, Object.class, "adaptiveExecutionHandler"));
    }

    static Optional<JoinGuard> installIn(Object handler) throws ReflectiveOperationException {
        if (handler instanceof NonAdaptiveExecutionHandler) {
            return Optional.empty();
        }
        @SuppressWarnings("unchecked") // A wrong element fails the search below.
        List<StreamGraphOptimizationStrategy> strategies =
                PrivateFields.follow(
                        handler, List.class, "streamGraphOptimizer", "optimizationStrategies");
        if (strategies.stream().noneMatch(JoinGuard::rewritesJoins)) {
            return Optional.empty();
        }
        AdaptiveGraphManager graph =
                PrivateFields.follow(handler, AdaptiveGraphManager.class, "adaptiveGraphManager");
        strategies.replaceAll(each -> rewritesJoins(each) ? new OncePerStage(each) : each);
        return Optional.of(new JoinGuard(graph));
    }

    /** The SQL runtime may be in the job's class loader, so its classes are known by name. */
    private static boolean rewritesJoins(StreamGraphOptimizationStrategy strategy) {
        return strategy.getClass().getName().contains("Join");
    }

    /**
     * Whether the result feeds several operators, or a join whose tasks may come to share a
     * subpartition. Call it on the job's main thread.
     */
    public boolean mayBeReadTwice(IntermediateDataSetID result) {
        List<StreamEdge> readers = graph.getOutputStreamEdges(result);
        return readers.size() > 1 || readers.stream().anyMatch(this::leadsToAdaptiveJoin);
    }

    private boolean leadsToAdaptiveJoin(StreamEdge edge) {
        Object operator =
                graph.getStreamGraphContext()
                        .getStreamGraph()
                        .getStreamNode(edge.getTargetId())
                        .getOperatorFactory();
        return operator != null && operator.getClass().getName().contains("AdaptiveJoin");
    }

    /** Flink has initialised the strategy by the time that this takes its place. */
    private static final class OncePerStage implements StreamGraphOptimizationStrategy {
        private final StreamGraphOptimizationStrategy strategy;
        private final Set<Integer> announced = new HashSet<>();

        OncePerStage(StreamGraphOptimizationStrategy strategy) {
            this.strategy = strategy;
        }

        @Override
        public boolean onOperatorsFinished(OperatorsFinished stage, StreamGraphContext context)
                throws Exception {
            // The operators of a stage always finish together, so all are new or none is.
            return announced.addAll(stage.getFinishedStreamNodeIds())
                    && strategy.onOperatorsFinished(stage, context);
        }
    }
}
