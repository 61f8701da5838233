package io.spillway.flink.backend;

import io.spillway.ReleasePolicy;
import io.spillway.SpillwayException;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.observe.DiskUsers;
import io.spillway.flink.observe.Origin;
import java.io.IOException;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.taskmanager.Task;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** Explains why a task with no remote folder is out of space, and knows if a retry can help. */
@Internal
public final class Shortages {
    private static final int REMEMBERED_SUBTASKS = 1024;

    private final String host;
    private final long quotaBytes;
    private final DiskUsers users;
    private final Set<Task> tasks = Collections.newSetFromMap(new WeakHashMap<>());

    /** The subtasks that have failed here on what their own job holds, the oldest first. */
    private final Set<String> refused = new LinkedHashSet<>();

    Shortages(String host, long quotaBytes, DiskUsers users) {
        this.host = host;
        this.quotaBytes = quotaBytes;
        this.users = users;
    }

    synchronized void note(Task task) {
        tasks.add(task);
    }

    /**
     * Makes what the task throws.
     *
     * @param refusedBytes the size that the quota has refused the partition, or 0 for a full disk,
     *     which others may be filling for a moment
     */
    public IOException explain(
            SpillwayException.DiskFull full, TaskContext task, long refusedBytes) {
        if (refusedBytes == 0) {
            return new IOException(Advice.diskFull(host, full), full);
        }
        boolean keepsData = task.settings().releasePolicy == ReleasePolicy.SCHEDULER;
        boolean repeats =
                refusedBytes > quotaBytes
                        || (keepsData && hasRepeated(task.origin(), refusedBytes));
        String message = Advice.quotaReached(host, full, repeats);
        return repeats ? new HopelessException(message, full) : new IOException(message, full);
    }

    /** The first retry may go to another TaskManager, and a stage that ends may free its input. */
    private synchronized boolean hasRepeated(Origin task, long refusedBytes) {
        boolean isOwnDoing =
                users.bytesOf(task.jobId) + refusedBytes > quotaBytes
                        && tasks.stream().noneMatch(other -> isAnotherStage(other, task));
        if (refused.size() == REMEMBERED_SUBTASKS) {
            refused.remove(refused.iterator().next());
        }
        return isOwnDoing && !refused.add(task.jobId + "/" + task.vertexId + "/" + task.subtask);
    }

    private static boolean isAnotherStage(Task other, Origin task) {
        return !other.getExecutionState().isTerminal()
                && other.getJobID().toString().equals(task.jobId)
                && !other.getJobVertexId().toString().equals(task.vertexId);
    }

    /** Ends the job whatever its restart strategy. */
    @ThrowableAnnotation(ThrowableType.NonRecoverableError)
    private static final class HopelessException extends IOException {
        private static final long serialVersionUID = 1L;

        HopelessException(String message, Throwable cause) {
            super(message, cause);
        }
    }
}
