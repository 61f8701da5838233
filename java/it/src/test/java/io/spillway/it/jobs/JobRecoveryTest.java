package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.LocalStore;
import java.nio.file.Path;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The JobManager fails over in the last of a job's three stages, with job recovery on. */
class JobRecoveryTest {
    private static final long COUNT = 400_000;
    private static final int TASKS = 4;
    private static final int HELD_TASKS = 2;

    /**
     * A TaskManager may hear of the lost leadership before the JobMaster does. With no restart
     * left, that ends the job there, and Flink drops the events that recovery needs.
     */
    private static final Settings RECOVERY =
            Settings.restarts(10)
                    .with("execution.batch.job-recovery.enabled", true)
                    .with("execution.batch.job-recovery.snapshot.min-pause", "0s");

    /** Flink waits 30 seconds for a partition that no TaskManager reports. */
    private static final Settings IMPATIENT_RECOVERY =
            RECOVERY.with("execution.batch.job-recovery.previous-worker.recovery.timeout", "1s");

    @TempDir private Path scratch;

    @Test
    void finishedPartitionsAreReused() throws Exception {
        try (EmbeddedCluster cluster = EmbeddedCluster.start(Settings.SPILLWAY.with(RECOVERY))) {
            Turnstile turnstile = new Turnstile(scratch, TASKS - HELD_TASKS);
            JobClient job = holdInTheLastStage(cluster, turnstile);
            long written = cluster.metrics().spillway("rawBytesWritten");

            failOver(cluster, job, turnstile);

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(cluster.metrics().spillway("rawBytesWritten"))
                    .isPositive()
                    .isEqualTo(written);
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void theResultIsRightThoughEarlierPartitionsWereConsumed(String policy) throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, IMPATIENT_RECOVERY)) {
            Turnstile turnstile = new Turnstile(scratch, TASKS - HELD_TASKS);
            JobClient job = holdInTheLastStage(cluster, turnstile);
            assertThat(cluster.metrics().spillway("releasedByConsumption")).isPositive();

            failOver(cluster, job, turnstile);

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void copiesAreReusedAndDeletedInTheEnd(int lostTaskManagers) throws Exception {
        LocalStore store = new LocalStore(scratch.resolve("store"));
        Settings recovery = lostTaskManagers == 0 ? RECOVERY : IMPATIENT_RECOVERY;
        try (EmbeddedCluster cluster =
                EmbeddedCluster.start(Settings.SPILLWAY.with(store.settings()).with(recovery))) {
            Turnstile turnstile = new Turnstile(scratch, TASKS - HELD_TASKS);
            JobClient job = holdInTheLastStage(cluster, turnstile);
            long written = cluster.metrics().spillway("rawBytesWritten");

            revokeLeadership(cluster, job);
            for (int lost = 0; lost < lostTaskManagers; lost++) {
                cluster.replaceTaskManager();
            }
            grantLeadership(cluster, job, turnstile);

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(cluster.metrics().spillway("rawBytesWritten"))
                    .isEqualTo(lostTaskManagers == 0 ? written : 0);
            assertThat(cluster.metrics().spillway("switchesToCopy"))
                    .isEqualTo(lostTaskManagers == 0 ? 0 : HELD_TASKS * TASKS);
            Jobs.awaitNothingHeld(cluster);
            store.awaitEmpty();
        }
    }

    /** Returns when half of the last stage has finished, and the other half is in mid-read. */
    private static JobClient holdInTheLastStage(EmbeddedCluster cluster, Turnstile turnstile)
            throws Exception {
        var environment = cluster.environment();
        var relayed = Numbers.relayed(environment, COUNT, TASKS);
        Tally.take(relayed.map(turnstile.atRecord(COUNT / TASKS / 2)).setParallelism(TASKS), TASKS);
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(HELD_TASKS);
        Await.until(
                "the other tasks finish",
                () ->
                        Jobs.tasks(cluster.graph(job.getJobID()), Tally.OPERATOR)
                                        .filter(task -> task.getExecutionState().isTerminal())
                                        .count()
                                == TASKS - HELD_TASKS);
        return job;
    }

    private static void failOver(EmbeddedCluster cluster, JobClient job, Turnstile turnstile)
            throws Exception {
        revokeLeadership(cluster, job);
        grantLeadership(cluster, job, turnstile);
    }

    private static void revokeLeadership(EmbeddedCluster cluster, JobClient job) throws Exception {
        var leadership = cluster.flink().getHaLeadershipControl().orElseThrow();
        leadership.revokeJobMasterLeadership(job.getJobID()).get();
        Await.until("the held tasks are gone", () -> cluster.metrics().spillway("liveViews") == 0);
    }

    private static void grantLeadership(EmbeddedCluster cluster, JobClient job, Turnstile turnstile)
            throws Exception {
        turnstile.open();
        var leadership = cluster.flink().getHaLeadershipControl().orElseThrow();
        leadership.grantJobMasterLeadership(job.getJobID()).get();
    }
}
