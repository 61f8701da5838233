package io.spillway.flink.internals;

import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.shuffle.JobShuffleContext;

/** Shows the JobManager a job's options. Without it, only the job's tasks see them. */
@Internal
public final class JobOptions {
    private JobOptions() {}

    public static Configuration of(JobShuffleContext job) throws ReflectiveOperationException {
        return PrivateFields.follow(job, JobGraph.class, "jobMasterGateway", "jobGraph")
                .getJobConfiguration();
    }
}
