package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.LocalStore;
import java.io.File;
import java.io.FileOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the JobManager makes of partitions that have a copy in a local folder. */
class RemoteCopyTest {
    private static final long COUNT = 200_000;
    private static final int TASKS = 4;

    @TempDir private Path scratch;
    private LocalStore store;
    private Turnstile turnstile;

    @BeforeEach
    void prepare() throws Exception {
        store = new LocalStore(scratch.resolve("store"));
        turnstile = new Turnstile(scratch);
    }

    @Test
    void aSqlJoinOutlivesATaskManagerAndRerunsNoProducer() throws Exception {
        Settings fourTasks =
                Settings.restarts(10).with("table.exec.resource.default-parallelism", TASKS);
        try (EmbeddedCluster cluster = start("scheduler", fourTasks)) {
            var environment = cluster.environment().setParallelism(TASKS);
            StreamTableEnvironment sql = StreamTableEnvironment.create(environment);
            sql.createTemporaryView("a", Numbers.upTo(environment, COUNT, TASKS));
            sql.createTemporaryView("b", Numbers.upTo(environment, 2 * COUNT, TASKS));
            DataStream<Long> joined =
                    sql.toDataStream(sql.sqlQuery("SELECT a.f0 FROM a JOIN b ON a.f0 = b.f0"))
                            .map(row -> row.<Long>getFieldAs(0), Types.LONG);
            Tally.take(joined.map(turnstile.beforeReading()), TASKS);
            JobClient job = environment.executeAsync();
            turnstile.awaitArrivals(TASKS);

            cluster.replaceTaskManager();
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            var graph = cluster.graph(job.getJobID());
            assertThat(Jobs.tasks(graph, Jobs.DEFAULT_JOIN)).hasSize(TASKS);
            assertThat(Jobs.rerunTasks(graph, Numbers.SOURCE)).isZero();
            assertThat(Jobs.rerunTasks(graph, Jobs.DEFAULT_JOIN))
                    .as("the consumers on the lost TaskManager alone")
                    .isEqualTo(TASKS / 2);
            assertThat(cluster.metrics().spillway("remoteBytesRead")).isPositive();
            awaitNothingLeft(cluster);
        }
    }

    @Test
    void theSchedulersReleaseDeletesFileAndCopyAndAHealthyJobReadsNoCopy() throws Exception {
        try (EmbeddedCluster cluster = start("scheduler", Settings.DEFAULTS)) {
            var environment = cluster.environment().setParallelism(TASKS);
            var relayed = Numbers.relayed(environment, COUNT, TASKS);
            Tally.take(relayed.map(turnstile.beforeReading()), TASKS);
            JobClient job = environment.executeAsync();
            turnstile.awaitArrivals(TASKS);

            Await.until("the first stage's files go", () -> cluster.files().all().size() == TASKS);
            Await.until("its copies go", () -> store.copies() == TASKS);
            assertThat(cluster.metrics().spillway("releasedByScheduler")).isEqualTo(TASKS);
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(cluster.metrics().spillway("remoteBytesWritten")).isPositive();
            assertThat(cluster.metrics().spillway("remoteBytesRead")).isZero();
            awaitNothingLeft(cluster);
        }
    }

    @Test
    void underIncrementalALateReaderAndAFailingOneCostNoRerun() throws Exception {
        try (EmbeddedCluster cluster = start("incremental", Settings.DEFAULTS)) {
            var environment = cluster.environment().setParallelism(2);
            DataStream<Long> shared = Numbers.upTo(environment, COUNT, TASKS).rebalance();
            Tally.take(shared, 2);
            Tally.take(shared.map(turnstile.beforeReading()), 2);
            JobClient withoutRestarts = environment.executeAsync();
            Jobs.awaitReleasedByConsumption(cluster, TASKS);
            Await.until("the local files go", () -> cluster.files().all().isEmpty());
            turnstile.open();

            assertThat(Jobs.tally(withoutRestarts)).isEqualTo(Tally.ofNumbersUpTo(COUNT).times(2));
            assertThat(cluster.metrics().spillway("switchesToCopy")).isEqualTo(2 * TASKS);

            Turnstile failing = new Turnstile(scratch);
            environment = cluster.environment(Settings.restarts(10)).setParallelism(TASKS);
            var numbers = Numbers.scatter(Numbers.upTo(environment, COUNT, TASKS));
            Tally.take(numbers.map(failing.afterReading()), TASKS);
            JobClient job = environment.executeAsync();
            Jobs.awaitReleasedByConsumption(cluster, 2 * TASKS);
            failing.fail();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Tally.OPERATOR))
                    .isEqualTo(TASKS);
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE)).isZero();
            awaitNothingLeft(cluster);
        }
    }

    @Test
    void underOverflowALostTaskManagersProducersRunAgainAndNoCopyStays() throws Exception {
        Settings overflow =
                Settings.restarts(20)
                        .with("spillway.remote.policy", "overflow")
                        .with("spillway.codec", "none")
                        .with("spillway.disk.max-size", "1mb");
        try (EmbeddedCluster cluster = start("scheduler", overflow)) {
            JobClient job = hold(cluster, turnstile);
            assertThat(store.files()).isNotEmpty();

            cluster.replaceTaskManager();
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE)).isPositive();
            awaitNothingLeft(cluster);
        }
    }

    @Test
    void withBadCopiesTheProducersOfALostTaskManagerRunAgain() throws Exception {
        try (EmbeddedCluster cluster = start("scheduler", Settings.restarts(20))) {
            JobClient job = hold(cluster, turnstile);
            for (File part : store.files()) {
                try (var file = new FileOutputStream(part, true).getChannel()) {
                    file.truncate(file.size() - 1);
                }
            }

            cluster.replaceTaskManager();
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE)).isPositive();
            awaitNothingLeft(cluster);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aJobThatFailsOrIsCancelledLeavesNoCopy(boolean recoversJobs) throws Exception {
        Settings options =
                Settings.DEFAULTS
                        .with("spillway.codec", "none")
                        .with("execution.batch.job-recovery.enabled", recoversJobs);
        try (EmbeddedCluster cluster = start("scheduler", options)) {
            JobClient failing = hold(cluster, turnstile);
            turnstile.fail();
            assertThat(Jobs.failure(failing)).contains("on purpose");
            awaitNothingLeft(cluster);

            hold(cluster, new Turnstile(scratch)).cancel().get();
            awaitNothingLeft(cluster);

            var environment = cluster.environment();
            Tally.take(Numbers.scatter(Numbers.upTo(environment, 1L << 40, 1)), TASKS);
            JobClient writing = environment.executeAsync();
            Await.until("the producer has copied a part", () -> store.copies() == 1);
            writing.cancel().get();
            awaitNothingLeft(cluster);
        }
    }

    @Test
    void clustersThatShareAFolderAndAJobIdDeleteOnlyTheirOwn() throws Exception {
        JobID id = new JobID();
        Settings sameId = Settings.restarts(10).with("$internal.pipeline.job-id", id);
        Path foreign = Files.createDirectories(store.directory().resolve("spillway-" + id));
        Files.writeString(foreign.resolve("notes"), "somebody else's");
        List<String> foreignEntries = store.entries();
        try (EmbeddedCluster survivor = start("scheduler", sameId)) {
            JobClient held = hold(survivor, turnstile);
            List<String> survivorsEntries = store.entries();
            try (EmbeddedCluster other = start("scheduler", sameId)) {
                Turnstile open = new Turnstile(scratch);
                open.open();
                JobClient finishing = submit(other, open);
                assertThat(Jobs.tally(finishing)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
                assertThat(finishing.getJobID()).isEqualTo(held.getJobID()).isEqualTo(id);
            }
            assertThat(store.entries()).isEqualTo(survivorsEntries);

            survivor.replaceTaskManager();
            turnstile.open();

            assertThat(Jobs.tally(held)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(Jobs.rerunTasks(survivor.graph(id), Numbers.SOURCE)).isZero();
        }
        assertThat(store.entries()).isEqualTo(foreignEntries);
    }

    private EmbeddedCluster start(String policy, Settings more) throws Exception {
        return Jobs.startWithPolicy(policy, store.settings().with(more));
    }

    /** Returns when the producers have finished, and the consumers have read nothing. */
    private JobClient hold(EmbeddedCluster cluster, Turnstile at) throws Exception {
        JobClient job = submit(cluster, at);
        at.awaitArrivals(TASKS);
        assertThat(store.copies()).isEqualTo(TASKS);
        return job;
    }

    private static JobClient submit(EmbeddedCluster cluster, Turnstile at) throws Exception {
        var environment = cluster.environment().setParallelism(TASKS);
        var numbers = Numbers.scatter(Numbers.upTo(environment, COUNT, TASKS));
        Tally.take(numbers.map(at.beforeReading()), TASKS);
        return environment.executeAsync();
    }

    private void awaitNothingLeft(EmbeddedCluster cluster) throws Exception {
        Jobs.awaitNothingHeld(cluster);
        store.awaitEmpty();
    }
}
