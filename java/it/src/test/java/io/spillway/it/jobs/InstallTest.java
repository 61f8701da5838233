package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.spillway.testkit.cluster.AlwaysThrowing;
import io.spillway.testkit.cluster.FileJoin;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * Faults under a SQL join, on a cluster with exactly the README's lines. With Flink's own timeouts
 * these tests mostly wait, so several may run at once, each on a cluster of its own.
 */
@Tag(RealClusters.TAG)
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class InstallTest {
    private static final int REPEATS = Integer.getInteger("fault.repeats", 1);
    private static final int TASKS = 2 * StandaloneCluster.SLOTS_PER_TASK_MANAGER;
    private static final Queue<InstalledCluster> IDLE = new ConcurrentLinkedQueue<>();

    /** A client with none of the README's lines, and so with both adaptive strategies on. */
    private static final Settings OTHER_CLIENT = Settings.DEFAULTS;

    @TempDir private static Path scratch;
    private static FileJoin join;

    @BeforeAll
    static void writeTables() throws IOException {
        join = FileJoin.writeTo(scratch);
    }

    @AfterAll
    static void stopClusters() throws Exception {
        IOUtils.closeAll(IDLE);
    }

    @Test
    void theReadmeBuildsAndCopiesTheJarOfTheseClusters(@TempDir Path home) throws Exception {
        String lines = Manual.block("README.md", "make jars");
        // Make has run this before the tests.
        String build = "make jars FLINK=" + System.getProperty("test.flink") + "\n";
        assertThat(lines).startsWith(build);
        Path lib = Files.createDirectory(home.resolve("lib"));

        Manual.run(lines.substring(build.length()), home);

        Path jar = NodeSpec.suppliedPath("spillway.jar");
        assertThat(lib.resolve(jar.getFileName())).hasSameBinaryContentAs(jar);
    }

    @TestFactory
    @Execution(ExecutionMode.CONCURRENT)
    Stream<DynamicTest> aDamagedFileGivesTheRightRows() {
        return repeatedly(
                cluster -> {
                    HeldJoin held = hold(cluster, cluster.lines);

                    ClusterFiles.flipBit(held.largestFile());

                    JobClient job = held.resume(cluster);
                    assertThat(Jobs.tally(job)).isEqualTo(FileJoin.expected());
                    assertThat(cluster.flink.rest().failures(job.getJobID()))
                            .anyMatch(trace -> trace.contains(held.largestFile().getName()));
                });
    }

    @TestFactory
    @Execution(ExecutionMode.CONCURRENT)
    Stream<DynamicTest> aDeletedFileGivesTheRightRows() {
        return repeatedly(
                cluster -> {
                    HeldJoin held = hold(cluster, cluster.lines);

                    Files.delete(held.largestFile().toPath());

                    assertThat(Jobs.tally(held.resume(cluster))).isEqualTo(FileJoin.expected());
                });
    }

    @TestFactory
    @Execution(ExecutionMode.CONCURRENT)
    Stream<DynamicTest> aKilledTaskManagerGivesTheRightRows() {
        return repeatedly(
                cluster -> {
                    HeldJoin held = hold(cluster, cluster.lines);
                    assertThat(
                                    cluster.flink.files().ofSpillway().stream()
                                            .map(File::getParent)
                                            .distinct())
                            .as("the TaskManagers that hold finished partitions")
                            .hasSize(2);

                    cluster.killTaskManager();

                    JobClient job = held.resume(cluster);
                    assertThat(Jobs.tally(job)).isEqualTo(FileJoin.expected());
                    assertThat(cluster.flink.rest().failures(job.getJobID())).isNotEmpty();
                });
    }

    @Test
    @Execution(ExecutionMode.CONCURRENT)
    void withAdaptiveJoinsDamageFailsOnlyItsJobAndADeletedFileIsStillRead() throws Throwable {
        onIdleCluster(
                cluster -> {
                    HeldJoin damaged = hold(cluster, OTHER_CLIENT);
                    assertThat(damaged.isAdaptive()).isTrue();

                    ClusterFiles.flipBit(damaged.largestFile());

                    assertThat(Jobs.failure(damaged.resume(cluster)))
                            .contains(
                                    "The failure is not recoverable",
                                    damaged.largestFile().getName(),
                                    "table.optimizer.adaptive-broadcast-join.strategy",
                                    "table.optimizer.skewed-join-optimization.strategy")
                            .doesNotContain("goes on");
                    cluster.awaitIdle();

                    HeldJoin deleted = hold(cluster, OTHER_CLIENT);
                    Files.delete(deleted.largestFile().toPath());
                    assertThat(Jobs.tally(deleted.resume(cluster))).isEqualTo(FileJoin.expected());
                    cluster.awaitIdle();

                    assertThat(Jobs.tally(hold(cluster, OTHER_CLIENT).resume(cluster)))
                            .isEqualTo(FileJoin.expected());
                });
    }

    @Test
    @Tag(RealClusters.SLOW)
    @Execution(ExecutionMode.CONCURRENT)
    void aJobThatAlwaysThrowsEndsWithItsOwnException() throws Throwable {
        onIdleCluster(
                cluster -> {
                    var environment = cluster.flink.environment(cluster.lines);
                    Numbers.planExchange(environment, 1000, TASKS, new AlwaysThrowing());

                    JobClient job = cluster.awaitEnd(environment.executeAsync());

                    assertThat(Jobs.failure(job)).endsWith(AlwaysThrowing.MESSAGE);
                });
    }

    /** A job between its stages: the scans have finished, and the join has read nothing. */
    private record HeldJoin(
            JobClient job, Turnstile turnstile, File largestFile, boolean isAdaptive) {
        JobClient resume(InstalledCluster cluster) throws Exception {
            turnstile.open();
            return cluster.awaitEnd(job);
        }
    }

    private static HeldJoin hold(InstalledCluster cluster, Settings client) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.flink.environment(client);
        join.plan(environment, turnstile.beforeReading(), TASKS);
        StreamGraph plan = environment.getStreamGraph();
        assertThat(Jobs.broadcastEdges(plan)).isZero();
        boolean isAdaptive =
                plan.getStreamNodes().stream()
                        .map(StreamNode::getOperatorName)
                        .anyMatch(name -> name.contains("AdaptiveJoin"));
        JobClient job = environment.executeAsync(plan);
        turnstile.awaitArrivals(TASKS);
        assertThat(cluster.flink.rest().runningStages(job.getJobID()))
                .singleElement()
                .asString()
                .contains("Join");
        return new HeldJoin(job, turnstile, cluster.flink.files().largestOfSpillway(), isAdaptive);
    }

    private static Stream<DynamicTest> repeatedly(ThrowingConsumer<InstalledCluster> test) {
        return IntStream.rangeClosed(1, REPEATS)
                .mapToObj(run -> dynamicTest("run " + run, () -> onIdleCluster(test)));
    }

    /** A cluster on which a test has failed is not used again. */
    private static void onIdleCluster(ThrowingConsumer<InstalledCluster> test) throws Throwable {
        InstalledCluster cluster = IDLE.poll();
        if (cluster == null) {
            cluster = new InstalledCluster();
        }
        try {
            cluster.awaitIdle();
            test.accept(cluster);
            cluster.awaitIdle();
        } catch (Throwable failure) {
            cluster.close();
            throw failure;
        }
        IDLE.add(cluster);
    }
}
