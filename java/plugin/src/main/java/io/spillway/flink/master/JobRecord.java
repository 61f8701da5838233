package io.spillway.flink.master;

import io.spillway.flink.internals.JobGraphs;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.observe.JobFigure;
import io.spillway.flink.observe.Origin;
import io.spillway.flink.observe.Warnings;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.AccumulatorHelper;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.executiongraph.ExecutionVertex;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.TextNode;
import org.apache.flink.util.OptionalFailure;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Completes the figures that a batch job's tasks report, and logs their sums when it ends. It
 * throws nothing, since that would end the JobManager.
 */
final class JobRecord {
    private static final Logger LOG = LoggerFactory.getLogger(JobRecord.class);

    private final ExecutionGraph graph;
    private final Warnings warnings;

    private JobRecord(ExecutionGraph graph, Warnings warnings) {
        this.graph = graph;
        this.warnings = warnings;
    }

    /** Empty for a streaming job. */
    static Optional<JobRecord> start(JobShuffleContext job, Warnings warnings) {
        try {
            return JobGraphs.of(job)
                    .filter(graph -> graph.getJobType() == JobType.BATCH)
                    .map(graph -> new JobRecord(graph, warnings));
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            warnings.once(Advice.cannotRecord(failure));
            return Optional.empty();
        }
    }

    /**
     * Unless the job is being stopped, the scheduler releases a partition when all its readers have
     * finished. If its policy frees what has been read, it has done so by then.
     */
    void onRelease(ResultPartitionID partition, Predicate<ResultPartitionID> isHeld) {
        try {
            ExecutionAttemptID id = partition.getProducerId();
            ExecutionVertex producer =
                    Objects.requireNonNull(graph.getJobVertex(id.getJobVertexId()))
                            .getTaskVertices()[id.getSubtaskIndex()];
            Execution attempt = producer.getCurrentExecutionAttempt();
            if ((graph.getState() == JobStatus.RUNNING || graph.getState() == JobStatus.FINISHED)
                    && attempt.getAttemptId().equals(id)
                    && producer.getProducedPartitions().keySet().stream()
                            .noneMatch(output -> isHeld.test(new ResultPartitionID(output, id)))) {
                JobGraphs.renameAccumulator(
                        attempt,
                        JobFigure.AWAITING_READERS.accumulator,
                        JobFigure.FREED_EARLY.accumulator);
            }
        } catch (RuntimeException | LinkageError failure) {
            warnings.once(Advice.cannotRecord(failure));
        }
    }

    /** A job whose JobMaster has only lost the leadership goes on under the next. */
    void logIfEnded() {
        try {
            if (graph.getState().isGloballyTerminalState()) {
                LOG.info("{}", line());
            }
        } catch (RuntimeException | LinkageError failure) {
            warnings.once(Advice.cannotRecord(failure));
        }
    }

    private String line() {
        StringBuilder line = new StringBuilder("Spillway record: job=" + graph.getJobID());
        line.append(" state=").append(graph.getState());
        for (JobFigure figure : JobFigure.values()) {
            if (figure != JobFigure.AWAITING_READERS) {
                line.append(' ').append(figure.label).append('=').append(sumOf(figure));
            }
        }
        // As a JSON string, no name can break the line or pass for a figure.
        return line + " name=" + TextNode.valueOf(Origin.shortened(graph.getJobName()));
    }

    /** Flink's own sum would merge the user's accumulators too, which may be large. */
    private Object sumOf(JobFigure figure) {
        Map<String, OptionalFailure<Accumulator<?, ?>>> sum = new HashMap<>();
        for (ExecutionVertex task : graph.getAllExecutionVertices()) {
            var all = task.getCurrentExecutionAttempt().getUserAccumulators();
            Accumulator<?, ?> share = all == null ? null : all.get(figure.accumulator);
            if (share != null) {
                AccumulatorHelper.mergeInto(sum, Map.of(figure.accumulator, share));
            }
        }
        var total = sum.get(figure.accumulator);
        return total == null ? 0 : total.getUnchecked().getLocalValue();
    }
}
