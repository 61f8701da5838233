package io.spillway.flink.release;

import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.JobManagerOptions.SchedulerType;

/**
 * The joins that Flink 2 rewrites at run time. When a stage that feeds one finishes a second time,
 * the rewrite throws, and the JobManager exits unless it has set its guard.
 *
 * <p>Any rerun may get that far: a producer needs its own inputs again, and they may feed a join
 * that is yet to start. So the answer is one for the whole job.
 */
@Internal
public final class AdaptiveJoins {
    /** Where the SQL planner lists the rewrites. Flink 1.20 has no constant for it. */
    private static final String STRATEGIES =
            "execution.batch.adaptive.stream-graph-optimization.strategies";

    private AdaptiveJoins() {}

    public static boolean areListedIn(Configuration job) {
        // As text, since parsing a job's options may throw.
        return job.getString(STRATEGIES, "").contains("Join");
    }

    static boolean arePossibleIn(Configuration job) {
        // The planner lists them even where these two keep it from planning such a join.
        SchedulerType scheduler =
                job.getOptional(JobManagerOptions.SCHEDULER).orElse(SchedulerType.AdaptiveBatch);
        return areListedIn(job)
                && scheduler == SchedulerType.AdaptiveBatch
                && !job.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED);
    }
}
