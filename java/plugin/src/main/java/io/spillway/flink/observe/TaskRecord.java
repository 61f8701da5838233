package io.spillway.flink.observe;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.api.common.accumulators.LongCounter;

/**
 * A task's share of its job's record. Outputs and inputs add to it as they close, which is just
 * before Flink sends the task's accumulators to the JobManager.
 */
@Internal
public final class TaskRecord {
    private final Map<String, Accumulator<?, ?>> accumulators;

    public TaskRecord(Map<String, Accumulator<?, ?>> accumulators) {
        this.accumulators = accumulators;
    }

    /** For an owner that is no task of Flink's. */
    public TaskRecord() {
        this(new ConcurrentHashMap<>());
    }

    /** It uses Flink's own class, since a JobManager may lack the jar. */
    public void add(JobFigure figure, long amount) {
        // The JobManager keeps each task's accumulators, so zeros are left out.
        if (amount != 0) {
            add(figure, new LongCounter(amount));
        }
    }

    public void add(SparedProducers producers) {
        if (producers.getLocalValue() > 0) {
            add(JobFigure.RERUNS_AVOIDED, producers.clone());
        }
    }

    /** A heartbeat may be serializing the earlier value, so that one is never changed. */
    @SuppressWarnings("unchecked") // Both are of one class.
    private <V> void add(JobFigure figure, Accumulator<V, Long> more) {
        accumulators.compute(
                figure.accumulator,
                (name, earlier) -> {
                    if (more.getClass().isInstance(earlier)) {
                        more.merge((Accumulator<V, Long>) earlier);
                    }
                    return more;
                });
    }
}
