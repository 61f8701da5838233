package io.spillway.flink.release;

import java.util.List;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.JobManagerOptions.SchedulerType;
import org.apache.flink.configuration.ReadableConfig;

/**
 * The joins that Flink 2 rewrites at run time. When a stage that feeds one finishes a second time,
 * the rewrite throws, and the JobManager exits.
 *
 * <p>Any rerun may get that far: a producer needs its own inputs again, and they may feed a join
 * that is yet to start. A task sees neither the job's graph nor who else reads its input, so the
 * answer is one for the whole job.
 */
final class AdaptiveJoins {
    /** Where the SQL planner lists the rewrites. Flink 1.20 has no constant for it. */
    private static final ConfigOption<List<String>> STRATEGIES =
            ConfigOptions.key("execution.batch.adaptive.stream-graph-optimization.strategies")
                    .stringType()
                    .asList()
                    .defaultValues();

    private AdaptiveJoins() {}

    static boolean arePossibleIn(ReadableConfig job) {
        // The planner lists them even where these two keep it from planning such a join.
        SchedulerType scheduler =
                job.getOptional(JobManagerOptions.SCHEDULER).orElse(SchedulerType.AdaptiveBatch);
        return job.get(STRATEGIES).stream().anyMatch(strategy -> strategy.contains("Join"))
                && scheduler == SchedulerType.AdaptiveBatch
                && !job.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED);
    }
}
