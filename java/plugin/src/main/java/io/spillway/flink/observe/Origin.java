package io.spillway.flink.observe;

import java.util.Objects;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.taskmanager.Task;

/** The job, vertex and subtask that data belongs to. What is not known is empty. */
@Internal
public final class Origin {
    private static final MetricGroup NO_SCOPE = new UnregisteredMetricsGroup();
    private static final int NAME_LETTERS = 120;

    public final String jobId;
    public final String jobName;
    public final String vertexId;
    public final String vertexName;
    public final int subtask;
    public final int attempt;

    /** The job's group on this TaskManager, which Flink keeps while the job has data here. */
    final MetricGroup jobScope;

    public Origin(Task task) {
        this(
                task.getExecutionId(),
                task.getJobID().toString(),
                Objects.requireNonNullElse(task.getMetricGroup().parent().jobName(), ""),
                task.getTaskInfo().getTaskName(),
                task.getMetricGroup().parent());
    }

    public Origin(ExecutionAttemptID task) {
        this(task, "", "", "", NO_SCOPE);
    }

    Origin(
            ExecutionAttemptID task,
            String jobId,
            String jobName,
            String vertexName,
            MetricGroup jobScope) {
        this.jobId = jobId;
        this.jobName = jobName;
        this.vertexId = task.getJobVertexId().toString();
        this.vertexName = vertexName;
        this.subtask = task.getSubtaskIndex();
        this.attempt = task.getAttemptNumber();
        this.jobScope = jobScope;
    }

    /** A job may be named after its whole query. */
    public static String shortened(String name) {
        int[] letters = name.codePoints().limit(NAME_LETTERS).toArray();
        return new String(letters, 0, letters.length);
    }
}
