package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.AccessExecutionVertex;
import org.apache.flink.streaming.api.graph.StreamGraph;

/** What the tests of whole jobs share. */
final class Jobs {
    /** Large enough that each of the 22 queries has a result other than null or zero. */
    static final double TPCH_SCALE = 0.02;

    /** How the planner names a join of large tables. Flink 1 has no adaptive joins. */
    static final String DEFAULT_JOIN =
            "1.20".equals(System.getProperty("test.flink")) ? "HashJoin" : "AdaptiveJoin";

    /** Makes the adaptive scheduler choose parallelisms above 1 even for small data. */
    static final Settings SMALL_TASKS =
            Settings.DEFAULTS
                    .with("execution.batch.adaptive.auto-parallelism.max-parallelism", 4)
                    .with(
                            "execution.batch.adaptive.auto-parallelism.avg-data-volume-per-task",
                            "128kb");

    /** By default a reader asks for a missing partition for many seconds. */
    static final Settings QUICK_NOT_FOUND =
            Settings.DEFAULTS
                    .with("taskmanager.network.request-backoff.initial", 10)
                    .with("taskmanager.network.request-backoff.max", 40)
                    .with("taskmanager.network.partition-request-timeout", "100ms");

    private static final List<String> HOLDINGS =
            List.of(
                    "livePartitions",
                    "liveViews",
                    "openFiles",
                    "diskBytesInUse",
                    "writeMemoryBytes");

    private Jobs() {}

    static EmbeddedCluster startWithPolicy(String policy, Settings more) throws Exception {
        return EmbeddedCluster.start(
                Settings.releasePolicy(policy).with(QUICK_NOT_FOUND).with(more));
    }

    /** Runs a job, and checks that Spillway stored and delivered data for it. */
    static <T> T throughSpillway(EmbeddedCluster cluster, Callable<T> job) throws Exception {
        List<String> counters =
                List.of(
                        "rawBytesWritten",
                        "storedBytesWritten",
                        "storedBytesRead",
                        "rawBytesDecoded");
        var before =
                counters.stream()
                        .collect(Collectors.toMap(name -> name, cluster.metrics()::spillway));
        T result = job.call();
        before.forEach(
                (name, value) ->
                        assertThat(cluster.metrics().spillway(name)).as(name).isGreaterThan(value));
        return result;
    }

    static void awaitNothingHeld(EmbeddedCluster cluster) throws Exception {
        for (String gauge : HOLDINGS) {
            Await.until(gauge + " is 0", () -> cluster.metrics().spillway(gauge) == 0);
        }
        Await.until("no shuffle file is left", () -> cluster.files().all().isEmpty());
    }

    static void awaitReleasedByConsumption(EmbeddedCluster cluster, int partitions)
            throws Exception {
        Await.until(
                partitions + " partitions are consumed",
                () -> cluster.metrics().spillway("releasedByConsumption") == partitions);
    }

    static Tally tally(JobClient job) throws Exception {
        return Tally.of(job.getJobExecutionResult().get());
    }

    static String failure(JobClient job) {
        Throwable failure = catchThrowable(() -> job.getJobExecutionResult().get());
        assertThat(failure).as("the job's failure").isNotNull();
        return messages(failure);
    }

    /** What a failure tells its user, without the stack frames. */
    static String messages(Throwable failure) {
        return Stream.iterate(failure, cause -> cause != null, Throwable::getCause)
                .map(Throwable::toString)
                .collect(Collectors.joining("\n"));
    }

    /** The tasks that have an operator of this name. */
    static Stream<AccessExecutionVertex> tasks(AccessExecutionGraph job, String operator) {
        return job.getAllVertices().values().stream()
                .filter(vertex -> vertex.getName().contains(operator))
                .flatMap(vertex -> Stream.of(vertex.getTaskVertices()));
    }

    static long rerunTasks(AccessExecutionGraph job, String operator) {
        return tasks(job, operator)
                .filter(task -> task.getCurrentExecutionAttempt().getAttemptNumber() > 0)
                .count();
    }

    static long broadcastEdges(StreamGraph plan) {
        return plan.getStreamNodes().stream()
                .flatMap(node -> node.getOutEdges().stream())
                .filter(edge -> edge.getPartitioner().isBroadcast())
                .count();
    }
}
