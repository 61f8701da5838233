package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.spillway.testkit.cluster.RestApi.Attempt;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.JoinShape;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Turnstile;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Each way in which Flink 2 rewrites a join, under each fault, with the README's lines. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.SLOW)
@Timeout(value = 10, unit = TimeUnit.MINUTES)
@DisabledIfSystemProperty(named = "test.flink", matches = "1.20")
class JoinFaultsClusterTest {
    private static final int REPEATS = Math.min(5, Integer.getInteger("fault.repeats", 1));

    // What Flink's strategies log when they have rewritten a join.
    private static final String BROADCAST = "convert it to a broadcast hash join";
    private static final String SPLIT = "skewed join optimization succeeded";
    private static final String SWAPPED = "Reordered the inputs";

    @AutoClose private static final InstalledClusters CLUSTERS = new InstalledClusters();
    @TempDir private static Path scratch;

    private interface Fault {
        /** Returns a text that one of the job's failures must hold. */
        String strike(InstalledCluster cluster, JobID job) throws Exception;
    }

    @TestFactory
    @Execution(ExecutionMode.CONCURRENT)
    Stream<DynamicTest> aDamagedFileGivesTheRightRows() {
        return underEachJoin(
                (cluster, job) -> {
                    File file = cluster.flink.files().largestOfSpillway();
                    ClusterFiles.flipBit(file);
                    return file.getName();
                });
    }

    @TestFactory
    @Execution(ExecutionMode.CONCURRENT)
    Stream<DynamicTest> aKilledTaskManagerGivesTheRightRows() {
        return underEachJoin(
                (cluster, job) -> {
                    // Of the stages that have finished, the one made last feeds the held join.
                    List<Attempt> producers =
                            cluster.flink.rest().attempts(job).stream()
                                    .filter(task -> !task.stage().contains(JoinShape.LAST_JOIN))
                                    .toList();
                    String holder = producers.get(producers.size() - 1).taskManager();
                    cluster.killTaskManager(cluster.flink.taskManager(holder));
                    return holder;
                });
    }

    private static Stream<DynamicTest> underEachJoin(Fault fault) {
        return IntStream.rangeClosed(1, REPEATS)
                .boxed()
                .flatMap(
                        run ->
                                Stream.of(JoinShape.values())
                                        .map(
                                                shape ->
                                                        dynamicTest(
                                                                shape + ", run " + run,
                                                                () ->
                                                                        CLUSTERS.lend(
                                                                                cluster ->
                                                                                        run(
                                                                                                cluster,
                                                                                                shape,
                                                                                                fault)))));
    }

    private static void run(InstalledCluster cluster, JoinShape shape, Fault fault)
            throws Exception {
        int logStart = cluster.flink.jobManager().log().length();
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.flink.environment(cluster.lines.with(JoinShape.FOUR_TASKS));
        shape.plan(environment, turnstile.beforeReading());
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(1);

        String sign = fault.strike(cluster, job.getJobID());
        turnstile.open();

        assertThat(Jobs.tally(cluster.awaitEnd(job))).isEqualTo(shape.expected());
        assertThat(cluster.flink.rest().failures(job.getJobID()))
                .anyMatch(trace -> trace.contains(sign));
        List<Attempt> attempts = cluster.flink.rest().attempts(job.getJobID());
        assertThat(attempts)
                .as("a producer has run again")
                .anyMatch(task -> task.stage().contains(Numbers.SOURCE) && task.number() > 0);
        assertThat(attempts)
                .filteredOn(task -> task.stage().contains("AdaptiveJoin") && task.subtask() == 0)
                .hasSize(shape.joins);

        String log = cluster.flink.jobManager().log().substring(logStart);
        assertThat(Stream.of(BROADCAST, SPLIT, SWAPPED).filter(log::contains))
                .containsExactlyElementsOf(rewritesOf(shape));
        if (shape == JoinShape.BROADCAST || shape == JoinShape.SKEWED) {
            assertThat(cluster.flink.rest().recordsRead(job.getJobID(), JoinShape.LAST_JOIN))
                    .as("rows that the join's tasks have read, some more than once")
                    .isGreaterThan(shape.inputRows());
        }
    }

    private static List<String> rewritesOf(JoinShape shape) {
        return switch (shape) {
            case PLAIN -> List.of();
            case BROADCAST -> List.of(BROADCAST);
            case SKEWED -> List.of(SPLIT);
            case SWAPPED, CHAIN -> List.of(SWAPPED);
        };
    }
}
