package io.spillway.flink.observe;

import java.util.BitSet;
import java.util.HashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.jobgraph.JobVertexID;

/**
 * The tasks whose output was read from its copy. Each counts once, however many have read it.
 *
 * <p>Only a JobManager with the jar asks for copies, so it can load this class. Clients and the
 * archive get the count alone.
 */
@Internal
public final class SparedProducers implements Accumulator<ExecutionAttemptID, Long> {
    private static final long serialVersionUID = 1L;

    /** A bit for each subtask, and so at most 4 KiB for a vertex. */
    private final HashMap<JobVertexID, BitSet> subtasks = new HashMap<>();

    @Override
    public void add(ExecutionAttemptID producer) {
        subtasksOf(producer.getJobVertexId()).set(producer.getSubtaskIndex());
    }

    private BitSet subtasksOf(JobVertexID vertex) {
        return subtasks.computeIfAbsent(vertex, first -> new BitSet());
    }

    @Override
    public Long getLocalValue() {
        return TaskMetrics.sum(subtasks.values(), BitSet::cardinality);
    }

    @Override
    public void resetLocal() {
        subtasks.clear();
    }

    @Override
    public void merge(Accumulator<ExecutionAttemptID, Long> other) {
        ((SparedProducers) other).subtasks.forEach((vertex, more) -> subtasksOf(vertex).or(more));
    }

    @Override
    public SparedProducers clone() {
        SparedProducers copy = new SparedProducers();
        copy.merge(this);
        return copy;
    }
}
