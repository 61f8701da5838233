package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Under release by consumption, a task asks for data that has already been freed. */
@ParameterizedClass
@ValueSource(strings = {"consumed", "incremental"})
class LateReaderTest {
    private static final long COUNT = 200_000;
    private static final int TASKS = 4;

    private final String policy;

    @TempDir private Path scratch;

    LateReaderTest(String policy) {
        this.policy = policy;
    }

    @Test
    void theSecondConsumerOfOneResultGetsAllOfIt() throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, Settings.restarts(10))) {
            JobClient job = startSecondConsumerLate(cluster);

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT).times(2));
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE))
                    .isEqualTo(TASKS);
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @Test
    void withoutARestartStrategyTheJobFailsNamingThePolicyAndTheRemedy() throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, Settings.DEFAULTS)) {
            assertThat(Jobs.failure(startSecondConsumerLate(cluster)))
                    .contains("spillway.release-policy", policy, "restart-strategy.type");
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @Test
    void aSpeculativeAttemptEndsInTheRightResult() throws Exception {
        Settings speculation =
                Settings.restarts(20)
                        .with("execution.batch.speculative.enabled", true)
                        // Both TaskManagers are on the one node.
                        .with("execution.batch.speculative.block-slow-node-duration", "0s")
                        .with("slow-task-detector.check-interval", "100ms")
                        .with("slow-task-detector.execution-time.baseline-lower-bound", "1s")
                        .with("slow-task-detector.execution-time.baseline-ratio", 0.5);
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, speculation)) {
            Turnstile straggler = new Turnstile(scratch, TASKS - 1);
            var environment = cluster.environment();
            Numbers.planExchange(environment, COUNT, TASKS, straggler.afterReading());
            JobClient job = environment.executeAsync();
            straggler.awaitArrivals(1);
            Await.until(
                    "a speculative attempt finds its input gone",
                    () -> cluster.metrics().restarts(job.getJobID()) > 0);
            straggler.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            // That attempt fails too soon to be caught running.
            var attempts =
                    Jobs.tasks(cluster.graph(job.getJobID()), Tally.OPERATOR)
                            .toList()
                            .get(TASKS - 1)
                            .getExecutionHistory();
            assertThat(attempts.getHistoricalExecution(0).orElseThrow().getState())
                    .isEqualTo(ExecutionState.CANCELED);
            assertThat(attempts.getHistoricalExecution(1).orElseThrow().getState())
                    .isEqualTo(ExecutionState.FAILED);
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @Test
    void aLostTaskManagerIsMadeUpForFromAConsumedStage() throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, Settings.restarts(20))) {
            Turnstile turnstile = new Turnstile(scratch);
            var environment = cluster.environment();
            var relayed = Numbers.relayed(environment, COUNT, TASKS);
            Tally.take(relayed.map(turnstile.beforeReading()).setParallelism(TASKS), TASKS);
            JobClient job = environment.executeAsync();
            turnstile.awaitArrivals(TASKS);
            assertThat(cluster.metrics().spillway("releasedByConsumption")).isPositive();

            cluster.flink().terminateTaskManager(0).get();
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE))
                    .isEqualTo(TASKS);
            Jobs.awaitNothingHeld(cluster);
        }
    }

    /** Flink writes one result for consumers that have the same partitioning and parallelism. */
    private JobClient startSecondConsumerLate(EmbeddedCluster cluster) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.environment();
        DataStream<Long> shared = Numbers.upTo(environment, COUNT, TASKS).rebalance();
        Tally.take(shared, 2);
        Tally.take(shared.map(turnstile.beforeReading()).setParallelism(2), 2);
        JobClient job = environment.executeAsync();
        Jobs.awaitReleasedByConsumption(cluster, TASKS);
        turnstile.open();
        return job;
    }
}
