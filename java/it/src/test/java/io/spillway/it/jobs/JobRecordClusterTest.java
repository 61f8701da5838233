package io.spillway.it.jobs;

import static io.spillway.it.jobs.JobRecordTest.bytesOf;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.spillway.testkit.cluster.HistoryServer;
import io.spillway.testkit.cluster.LocalJob;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.RestApi;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.LocalStore;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** After an application cluster has ended, the manual's commands give its job's record. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.SLOW)
class JobRecordClusterTest {

    private static long flinksOwnBytes;

    @TempDir private Path scratch;

    @BeforeAll
    static void measureFlinksOwnShuffle(@TempDir Path folder) throws Exception {
        try (EmbeddedCluster cluster = EmbeddedCluster.start(Settings.DEFAULTS)) {
            Turnstile turnstile = new Turnstile(folder);
            var environment = cluster.environment();
            Numbers.planExchange(
                    environment, LocalJob.COUNT, LocalJob.TASKS, turnstile.beforeReading());
            var job = environment.executeAsync();
            turnstile.awaitArrivals(LocalJob.TASKS);
            flinksOwnBytes = bytesOf(cluster.files().ofFlink());
            job.cancel().get();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"FINISHED", "FAILED", "CANCELED"})
    void theLogAndTheHistoryServerGiveTheFigures(String end) throws Exception {
        JobID job = new JobID();
        Turnstile turnstile = new Turnstile(scratch);
        LocalStore store = new LocalStore(scratch.resolve("store"));
        Path archive = Files.createDirectory(scratch.resolve("archive"));
        NodeSpec node =
                NodeSpec.spillway()
                        .withJars(StandaloneCluster.jobJars())
                        .with(store.settings())
                        .with(
                                Settings.releasePolicy("consumed")
                                        .with("execution.runtime-mode", "batch")
                                        // The job's main method reads its result.
                                        .with("execution.attached", true)
                                        .with("jobmanager.archive.fs.dir", archive.toUri()));
        Path logs = Files.createDirectory(scratch.resolve("log"));
        long stored;
        long copied;
        List<File> objects;
        try (StandaloneCluster cluster = startApplication(node, job, turnstile)) {
            cluster.addTaskManager(node);
            turnstile.awaitArrivals(LocalJob.TASKS);
            stored = bytesOf(cluster.files().ofSpillway());
            objects = JobRecordTest.objectsIn(store);
            copied = bytesOf(objects);
            assertThat(cluster.rest().accumulatorsOfStage(job, Numbers.SOURCE))
                    .as("the web UI's tab")
                    .containsEntry("spillway.bytesStored", String.valueOf(stored));
            switch (end) {
                case "FINISHED" -> turnstile.open();
                case "FAILED" -> turnstile.fail();
                default -> cluster.rest().cancel(job);
            }
            cluster.jobManager().onExit().get(2, MINUTES);
            Files.writeString(logs.resolve("flink-standalonejob.log"), cluster.jobManager().log());
        }

        LoggedRecord record =
                LoggedRecord.of(job, Manual.run(Manual.block("docs/metrics.md", "grep "), scratch));
        System.out.printf("%s; Flink's own files have %d bytes%n", record, flinksOwnBytes);
        assertThat(record.state()).isEqualTo(end);
        assertThat(record.get("bytesShuffled"))
                .isCloseTo(LocalJob.COUNT * LoggedRecord.NUMBER_BYTES, withinPercentage(1));
        assertThat(record.get("bytesSaved"))
                .isCloseTo(flinksOwnBytes - stored, withinPercentage(1));
        assertThat(record.figures())
                .containsEntry("bytesStored", stored)
                .containsEntry("bytesFreedEarly", end.equals("FINISHED") ? stored : 0)
                .containsEntry("bytesCopied", copied)
                .containsEntry("requests", (long) objects.size())
                .containsEntry("rerunsAvoided", 0L);
        try (HistoryServer history = new HistoryServer(archive, scratch)) {
            history.awaitJob(job);
            String names = "HISTORY_SERVER=" + history.rest().address() + "\nJOB_ID=" + job + "\n";
            String answer =
                    Manual.run(names + Manual.block("docs/metrics.md", "$HISTORY_SERVER"), scratch);
            record.assertSameAs(RestApi.accumulatorsIn(answer));
        }
    }

    private StandaloneCluster startApplication(NodeSpec node, JobID job, Turnstile turnstile)
            throws Exception {
        Path argument =
                Files.write(
                        scratch.resolve("turnstile"), InstantiationUtil.serializeObject(turnstile));
        return new StandaloneCluster(
                RealClusters.logs(),
                node,
                "standalone-job.sh",
                List.of(
                        "--job-classname",
                        LocalJob.class.getName(),
                        "--job-id",
                        job.toString(),
                        argument.toString()));
    }
}
