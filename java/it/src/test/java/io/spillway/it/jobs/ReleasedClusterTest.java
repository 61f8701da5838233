package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.regex.Pattern;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/**
 * A half-upgraded cluster gives the right rows, or fails the job with a message that names both
 * versions. It never hangs, and no process dies. {@code make compat-cluster} runs this.
 */
@Tag(RealClusters.TAG)
@EnabledIfSystemProperty(named = ReleasedClusterTest.RELEASED_JAR, matches = ".+")
class ReleasedClusterTest {
    static final String RELEASED_JAR = "spillway.released.jar";

    private static final long COUNT = 200_000;
    private static final int SLOTS = StandaloneCluster.SLOTS_PER_TASK_MANAGER;
    private static final int TASKS = 2 * SLOTS;
    private static final Pattern VERSION = Pattern.compile("version (\\d+(\\.\\d+)*)");

    @TempDir Path scratch;

    private static NodeSpec released() {
        return NodeSpec.STOCK
                .withJars(List.of(NodeSpec.suppliedPath(RELEASED_JAR)))
                .with(Settings.SPILLWAY);
    }

    @Test
    void aCurrentTaskManagerJoinsAReleasedCluster() throws Exception {
        readAcross(released(), NodeSpec.spillway());
    }

    @Test
    void aReleasedTaskManagerJoinsACurrentCluster() throws Exception {
        readAcross(NodeSpec.spillway(), released());
    }

    /** The newcomer starts once all data is written, so it reads and the other one serves. */
    private void readAcross(NodeSpec resident, NodeSpec newcomer) throws Exception {
        try (StandaloneCluster cluster = RealClusters.startJobManager(resident)) {
            FlinkProcess producer = cluster.addTaskManager(resident);
            cluster.awaitRegistered(producer);
            Turnstile turnstile = new Turnstile(scratch);
            var environment = cluster.environment(Settings.DEFAULTS);
            Numbers.planExchange(environment, COUNT, TASKS, turnstile.beforeReading());
            JobClient job = environment.executeAsync();
            turnstile.awaitArrivals(SLOTS);
            assertThat(cluster.files().ofSpillway()).hasSize(TASKS);
            FlinkProcess consumer = cluster.addTaskManager(newcomer);
            turnstile.awaitArrivals(TASKS);

            turnstile.open();

            assertRightOrRefused(job);
            Await.until("no shuffle file is left", () -> cluster.files().all().isEmpty());
            cluster.awaitRegistered(producer, consumer);
        }
    }

    private static void assertRightOrRefused(JobClient job) throws Exception {
        Await.until("the job ends", () -> job.getJobStatus().get().isGloballyTerminalState());
        try {
            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            System.out.println("The two versions work together.");
        } catch (ExecutionException failure) {
            String messages = Jobs.messages(failure);
            List<String> refusals =
                    messages.lines().filter(ReleasedClusterTest::namesTwoVersions).toList();
            assertThat(refusals).as("lines that name both versions in%n%s", messages).isNotEmpty();
            System.out.println("The job is refused: " + refusals.get(0));
        }
    }

    private static boolean namesTwoVersions(String line) {
        return line.contains("Spillway")
                && VERSION.matcher(line).results().map(found -> found.group(1)).distinct().count()
                        > 1;
    }
}
