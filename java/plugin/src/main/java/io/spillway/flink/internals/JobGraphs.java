package io.spillway.flink.internals;

import java.util.Map;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.accumulators.Accumulator;
import org.apache.flink.runtime.executiongraph.Execution;
import org.apache.flink.runtime.executiongraph.ExecutionGraph;
import org.apache.flink.runtime.scheduler.SchedulerBase;
import org.apache.flink.runtime.shuffle.JobShuffleContext;

/**
 * Shows the JobManager how a job ends, and what its tasks have counted. Without it, the figures are
 * only in Flink's accumulators, and none says what was freed early.
 */
@Internal
public final class JobGraphs {
    private JobGraphs() {}

    /** Empty under the adaptive scheduler, which runs only streaming jobs. */
    public static Optional<ExecutionGraph> of(JobShuffleContext job)
            throws ReflectiveOperationException {
        Object scheduler =
                PrivateFields.follow(job, Object.class, "jobMasterGateway", "schedulerNG");
        return scheduler instanceof SchedulerBase
                ? Optional.of(((SchedulerBase) scheduler).getExecutionGraph())
                : Optional.empty();
    }

    /** Flink hands out the very map that it archives. Call this on the job's main thread. */
    public static void renameAccumulator(Execution task, String from, String to) {
        Map<String, Accumulator<?, ?>> all = task.getUserAccumulators();
        Accumulator<?, ?> value = all == null ? null : all.remove(from);
        if (value != null) {
            all.put(to, value);
        }
    }
}
