package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.operators.SlotSharingGroup;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A cluster in the middle of a rollout, where only one TaskManager has Spillway switched on. */
@Tag(RealClusters.TAG)
class MixedClusterTest {
    private static final String SWITCHED_ON = "switched-on";
    private static final String JAR_ONLY = "jar-only";
    private static final String NO_JAR = "no-jar";
    private static final long COUNT = 500_000;
    private static final int TASKS = 2;

    /** The adaptive batch scheduler takes no notice of a slot sharing group's resources. */
    private static final Settings PLACING_SCHEDULER =
            Settings.DEFAULTS.with("jobmanager.scheduler", "Default");

    @AutoClose private static StandaloneCluster cluster;
    private static Map<String, FlinkProcess> taskManagers;

    @TempDir private Path scratch;

    @BeforeAll
    static void startCluster() throws Exception {
        NodeSpec spillway = NodeSpec.spillway();
        cluster = RealClusters.startJobManager(spillway.with(PLACING_SCHEDULER));
        taskManagers =
                Map.of(
                        SWITCHED_ON, cluster.addTaskManager(spillway.with(offering(SWITCHED_ON))),
                        JAR_ONLY,
                                cluster.addTaskManager(
                                        NodeSpec.STOCK
                                                .withJars(spillway.jars())
                                                .with(
                                                        offering(JAR_ONLY)
                                                                .with(Jobs.QUICK_NOT_FOUND))),
                        NO_JAR,
                                cluster.addTaskManager(
                                        NodeSpec.STOCK.with(
                                                offering(NO_JAR).with(Jobs.QUICK_NOT_FOUND))));
        cluster.awaitRegistered(taskManagers.values().toArray(FlinkProcess[]::new));
    }

    @ParameterizedTest
    @ValueSource(strings = {JAR_ONLY, NO_JAR})
    void spillwayRefusesFlinksOwnPartitionsAndNamesTheOption(String producers) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        JobClient job = startProducers(producers, SWITCHED_ON, turnstile);
        assertThat(cluster.files().ofFlink()).isNotEmpty();

        turnstile.open();

        assertThat(Jobs.failure(job))
                .contains("runs Flink's own shuffle", "shuffle-service-factory.class");
    }

    @ParameterizedTest
    @ValueSource(strings = {JAR_ONLY, NO_JAR})
    void aTaskManagerWithoutSpillwayFailsTheJobWhenHandedItsData(String consumers)
            throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        JobClient job = startProducers(SWITCHED_ON, consumers, turnstile);
        assertThat(cluster.files().ofSpillway()).isNotEmpty();

        turnstile.open();

        assertThat(Jobs.failure(job))
                .contains(
                        consumers.equals(JAR_ONLY)
                                ? "shuffle-service-factory.class"
                                : "io.spillway.flink");
    }

    @Test
    void theJarForAnotherFlinkStopsTheTaskManagerAndNamesTheRightOne() throws Exception {
        Path wrongJar = NodeSpec.suppliedPath("spillway.wrong.jar");

        FlinkProcess taskManager =
                cluster.addTaskManager(
                        NodeSpec.STOCK.withJars(List.of(wrongJar)).with(Settings.SPILLWAY));

        assertThat(taskManager.awaitExit()).isNotZero();
        assertThat(taskManager.log())
                .contains("spillway-flink-" + System.getProperty("test.flink"));
    }

    private static JobClient startProducers(String producers, String consumers, Turnstile turnstile)
            throws Exception {
        var environment = cluster.environment(PLACING_SCHEDULER);
        String reader = "read from " + producers;
        var numbers = Numbers.upTo(environment, COUNT, TASKS).slotSharingGroup(needing(producers));
        Tally.take(
                Numbers.scatter(numbers)
                        .map(turnstile.beforeReading())
                        .name(reader)
                        .setParallelism(TASKS)
                        .slotSharingGroup(needing(consumers)),
                TASKS);
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(TASKS);
        assertThat(taskManagers.get(consumers).log()).contains("Received task " + reader);
        return job;
    }

    /** A resource that only one TaskManager has is how a test places its tasks. */
    private static Settings offering(String resource) {
        return Settings.DEFAULTS
                .with("external-resources", resource)
                .with("external-resource." + resource + ".amount", TASKS);
    }

    private static SlotSharingGroup needing(String resource) {
        return SlotSharingGroup.newBuilder(resource)
                .setCpuCores(0.1)
                .setTaskHeapMemoryMB(32)
                .setExternalResource(resource, 1)
                .build();
    }
}
