package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.flink.SpillwayShuffleServiceFactory;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.JoinShape;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.apache.flink.runtime.shuffle.ShuffleServiceFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Producers of adaptive joins run again, behind the guard and where it cannot be set. */
class JoinRerunTest {
    private static final Settings RESTARTS = JoinShape.FOUR_TASKS.with(Settings.restarts(10));

    @AutoClose private static EmbeddedCluster guarded;
    @TempDir private Path scratch;

    @BeforeAll
    static void startCluster() throws Exception {
        guarded = Jobs.startWithPolicy("incremental", RESTARTS);
    }

    @ParameterizedTest
    @EnumSource
    void aDamagedInputIsProducedAgain(JoinShape shape) throws Exception {
        JobClient job = runWithDamage(guarded, shape);

        assertThat(Jobs.tally(job)).isEqualTo(shape.expected());
        assertThat(Jobs.rerunTasks(guarded.graph(job.getJobID()), Numbers.SOURCE)).isPositive();
        assertThat(Jobs.tasks(guarded.graph(job.getJobID()), "AdaptiveJoin")).isNotEmpty();
        Jobs.awaitNothingHeld(guarded);
    }

    @Test
    void withADurableCopyTheInputsOfARewrittenJoinAreFreedToo() throws Exception {
        Settings copies =
                JoinShape.FOUR_TASKS.with("spillway.remote.dir", scratch.resolve("copies").toUri());
        try (EmbeddedCluster cluster = Jobs.startWithPolicy("incremental", copies)) {
            Turnstile turnstile = new Turnstile(scratch);
            var environment = cluster.environment();
            JoinShape.BROADCAST.plan(environment, turnstile.afterReading());
            JobClient job = environment.executeAsync();

            // The four producers of each table.
            Jobs.awaitReleasedByConsumption(cluster, 8);
            turnstile.open();

            assertThat(Jobs.tally(job)).isEqualTo(JoinShape.BROADCAST.expected());
        }
    }

    @Test
    void withoutTheGuardDamageFailsOnlyItsJobAndNothingIsFreedEarly() throws Exception {
        Settings hidden =
                RESTARTS.with("shuffle-service-factory.class", HiddenJobMaster.class.getName())
                        .with("spillway.remote.policy", "overflow")
                        .with("spillway.remote.dir", scratch.resolve("copies").toUri());
        try (EmbeddedCluster cluster = Jobs.startWithPolicy("incremental", hidden)) {
            assertThat(Jobs.failure(runWithDamage(cluster, JoinShape.PLAIN)))
                    .contains(
                            "The failure is not recoverable",
                            "table.optimizer.adaptive-broadcast-join.strategy",
                            "table.optimizer.skewed-join-optimization.strategy")
                    .doesNotContain("goes on");

            var environment = cluster.environment();
            JoinShape.BROADCAST.plan(environment, Turnstile.NO_HOLD);
            assertThat(Jobs.tally(environment.executeAsync()))
                    .isEqualTo(JoinShape.BROADCAST.expected());
            assertThat(cluster.metrics().spillway("releasedByConsumption")).isZero();

            // This JobManager cannot see that a job wants no copies, so its tasks refuse to run.
            long written = cluster.metrics().spillway("rawBytesWritten");
            environment =
                    cluster.environment(Settings.DEFAULTS.with("spillway.remote.enabled", false));
            Numbers.planExchange(environment, 1000, 2, Turnstile.NO_HOLD);
            assertThat(Jobs.failure(environment.executeAsync()))
                    .contains("The failure is not recoverable", "spillway.remote.enabled");
            assertThat(cluster.metrics().spillway("rawBytesWritten")).isEqualTo(written);
        }
    }

    private JobClient runWithDamage(EmbeddedCluster cluster, JoinShape shape) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.environment();
        shape.plan(environment, turnstile.beforeReading());
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(1);
        ClusterFiles.flipBit(cluster.files().largestOfSpillway());
        turnstile.open();
        return job;
    }

    /** Spillway on a Flink whose job context lacks the field that leads to the JobMaster. */
    public static final class HiddenJobMaster
            implements ShuffleServiceFactory<
                    NettyShuffleDescriptor, ResultPartition, IndexedInputGate> {
        private final SpillwayShuffleServiceFactory spillway = new SpillwayShuffleServiceFactory();

        @Override
        @SuppressWarnings("unchecked")
        public ShuffleMaster<NettyShuffleDescriptor> createShuffleMaster(
                ShuffleMasterContext context) {
            return behindProxy(ShuffleMaster.class, spillway.createShuffleMaster(context));
        }

        @Override
        public ShuffleEnvironment<ResultPartition, IndexedInputGate> createShuffleEnvironment(
                ShuffleEnvironmentContext context) {
            return spillway.createShuffleEnvironment(context);
        }

        private static <T> T behindProxy(Class<T> type, T real) {
            return type.cast(
                    Proxy.newProxyInstance(
                            type.getClassLoader(),
                            new Class<?>[] {type},
                            (proxy, method, arguments) ->
                                    method.getName().equals("registerJob")
                                            ? method.invoke(
                                                    real,
                                                    behindProxy(
                                                            JobShuffleContext.class,
                                                            (JobShuffleContext) arguments[0]))
                                            : method.invoke(real, arguments)));
        }
    }
}
