package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.spillway.flink.SpillwayShuffleServiceFactory;
import io.spillway.testkit.cluster.AlwaysThrowing;
import io.spillway.testkit.cluster.FileJoin;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Turnstile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.junit.jupiter.api.AutoClose;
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

    @AutoClose private static final InstalledClusters CLUSTERS = new InstalledClusters();
    @TempDir private static Path scratch;
    private static FileJoin join;

    @BeforeAll
    static void writeTables() throws IOException {
        join = FileJoin.writeTo(scratch);
    }

    @Test
    void theReadmesFirstYamlBlockIsOneLine() throws IOException {
        String readme = Files.readString(NodeSpec.suppliedPath("test.root").resolve("README.md"));
        assertThat(readme.substring(readme.indexOf("```yaml")))
                .startsWith(
                        "```yaml\nshuffle-service-factory.class: "
                                + SpillwayShuffleServiceFactory.class.getName()
                                + "\n```");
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
                    HeldJoin held = hold(cluster);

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
                    HeldJoin held = hold(cluster);

                    Files.delete(held.largestFile().toPath());

                    assertThat(Jobs.tally(held.resume(cluster))).isEqualTo(FileJoin.expected());
                });
    }

    @TestFactory
    @Execution(ExecutionMode.CONCURRENT)
    Stream<DynamicTest> aKilledTaskManagerGivesTheRightRows() {
        return repeatedly(
                cluster -> {
                    HeldJoin held = hold(cluster);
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
    @Tag(RealClusters.SLOW)
    @Execution(ExecutionMode.CONCURRENT)
    void aJobThatAlwaysThrowsEndsWithItsOwnException() throws Throwable {
        CLUSTERS.lend(
                cluster -> {
                    var environment = cluster.flink.environment(cluster.lines);
                    Numbers.planExchange(environment, 1000, TASKS, new AlwaysThrowing());

                    JobClient job = cluster.awaitEnd(environment.executeAsync());

                    assertThat(Jobs.failure(job)).endsWith(AlwaysThrowing.MESSAGE);
                });
    }

    /** A job between its stages: the scans have finished, and the join has read nothing. */
    private record HeldJoin(JobClient job, Turnstile turnstile, File largestFile) {
        JobClient resume(InstalledCluster cluster) throws Exception {
            turnstile.open();
            return cluster.awaitEnd(job);
        }
    }

    private static HeldJoin hold(InstalledCluster cluster) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.flink.environment(cluster.lines);
        join.plan(environment, turnstile.beforeReading(), TASKS);
        StreamGraph plan = environment.getStreamGraph();
        assertThat(Jobs.broadcastEdges(plan)).isZero();
        JobClient job = environment.executeAsync(plan);
        turnstile.awaitArrivals(TASKS);
        assertThat(cluster.flink.rest().runningStages(job.getJobID()))
                .singleElement()
                .asString()
                .contains(Jobs.DEFAULT_JOIN);
        return new HeldJoin(job, turnstile, cluster.flink.files().largestOfSpillway());
    }

    private static Stream<DynamicTest> repeatedly(ThrowingConsumer<InstalledCluster> test) {
        return IntStream.rangeClosed(1, REPEATS)
                .mapToObj(run -> dynamicTest("run " + run, () -> CLUSTERS.lend(test)));
    }
}
