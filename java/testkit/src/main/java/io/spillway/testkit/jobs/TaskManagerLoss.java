package io.spillway.testkit.jobs;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;

/**
 * How a job fared that lost one of its two TaskManagers, halfway through its last stage. Another
 * took its place at once.
 *
 * @param seconds of the whole job
 */
public record TaskManagerLoss(Tally tally, double seconds, List<Stage> stages) {
    private static final int SLOTS = 4;

    /** How many of a stage's tasks had finished before the loss, and how many of them ran again. */
    public record Stage(long finished, long redone) {}

    /** The job needs eight tasks or more in each stage. */
    public static TaskManagerLoss strike(EmbeddedCluster cluster, RepartitionJob job, Path scratch)
            throws Exception {
        Turnstile turnstile = new Turnstile(scratch, job.parallelism() / 2);
        var environment = cluster.environment(Settings.restarts(10));
        job.plan(environment, turnstile.beforeReading());
        JobClient client = environment.executeAsync();
        var end = client.getJobExecutionResult();
        // With no deadline, since the job may be of any size.
        while (turnstile.arrivals() == 0 && !end.isDone()) {
            Thread.sleep(20);
        }
        turnstile.awaitArrivals(SLOTS);
        AccessExecutionGraph before = cluster.graph(client.getJobID());

        cluster.replaceTaskManager();
        turnstile.open();

        JobExecutionResult result = end.get();
        return new TaskManagerLoss(
                Tally.of(result),
                result.getNetRuntime() / 1000.0,
                compare(before, cluster.graph(client.getJobID())));
    }

    public long redone() {
        return stages.stream().mapToLong(Stage::redone).sum();
    }

    private static List<Stage> compare(AccessExecutionGraph before, AccessExecutionGraph after) {
        List<Stage> stages = new ArrayList<>();
        for (var stage : before.getVerticesTopologically()) {
            AccessExecutionVertex[] then = stage.getTaskVertices();
            AccessExecutionVertex[] now =
                    Objects.requireNonNull(after.getJobVertex(stage.getJobVertexId()))
                            .getTaskVertices();
            int[] lastAttempts =
                    IntStream.range(0, then.length)
                            .filter(
                                    task ->
                                            then[task].getExecutionState()
                                                    == ExecutionState.FINISHED)
                            .map(task -> now[task].getCurrentExecutionAttempt().getAttemptNumber())
                            .toArray();
            stages.add(
                    new Stage(
                            lastAttempts.length,
                            IntStream.of(lastAttempts).filter(attempt -> attempt > 0).count()));
        }
        return stages;
    }
}
