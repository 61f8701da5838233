package io.spillway.flink.backend;

import io.spillway.PartitionOptions;
import io.spillway.RemotePolicy;
import io.spillway.TaskPartitions;
import io.spillway.flink.config.JobSettings;
import io.spillway.flink.observe.Origin;
import io.spillway.flink.observe.TaskRecord;
import io.spillway.flink.release.Reruns;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.PartitionProducerStateProvider;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;
import org.apache.flink.runtime.taskmanager.Task;

/**
 * What one task's outputs and inputs know of their job. Flink makes the outputs first, and shows
 * the task only when it makes the inputs. All is known by the time that either is set up.
 */
@Internal
public final class TaskContext {
    public final Reruns reruns = new Reruns();

    private final Backend backend;
    private volatile JobSettings settings;
    private volatile Origin origin;
    private volatile TaskRecord record = new TaskRecord();

    public TaskContext(Backend backend, ShuffleIOOwnerContext owner) {
        this.backend = backend;
        this.settings = backend.jobDefaults;
        this.origin = new Origin(owner.getExecutionAttemptID());
    }

    public void learnFrom(PartitionProducerStateProvider owner) {
        if (owner instanceof Task) {
            Task task = (Task) owner;
            reruns.learnFrom(task.getJobConfiguration());
            origin = new Origin(task);
            record = new TaskRecord(task.getAccumulatorRegistry().getUserMap());
            backend.shortages.note(task);
            settings = new JobSettings(backend.settings, task.getJobConfiguration());
            // The JobManager has refused any job whose mistakes it has seen.
            settings.mistakes.forEach(this::warn);
            settings.warnings.forEach(this::warn);
        }
    }

    /** Whether this TaskManager's own options name another policy than the one in force. */
    public boolean wantsOtherThan(RemotePolicy policy) {
        return backend.settings.remotePolicy.orElse(policy) != policy;
    }

    public JobSettings settings() {
        return settings;
    }

    public Origin origin() {
        return origin;
    }

    public TaskRecord record() {
        return record;
    }

    /** Gives a partition its job's codec, and has its file say whose it is. */
    public void describe(PartitionOptions options) {
        settings.codec.ifPresent(codec -> TaskPartitions.setCodec(options, codec));
        Origin owner = origin;
        if (!owner.jobId.isEmpty()) {
            TaskPartitions.setOwner(
                    options,
                    owner.jobId,
                    owner.jobName,
                    owner.vertexId,
                    owner.vertexName,
                    owner.subtask,
                    owner.attempt);
        }
    }

    /** Once for the job, however many of its tasks say so. */
    public void warn(String message) {
        backend.warnings.once("Job " + origin.jobId + ": " + message);
    }
}
