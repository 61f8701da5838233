package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Rows;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tpch;
import java.util.List;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.executiongraph.IOMetrics;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Joins that the scheduler rewrites so that several tasks read what was written for one. */
class AdaptiveJoinTest {
    /** More join tasks than slots, so that some start after others have finished. */
    private static final Settings MANY_TASKS =
            Jobs.SMALL_TASKS.with("execution.batch.adaptive.auto-parallelism.max-parallelism", 8);

    /** The sum takes from both sides, so that the planner cannot do it before the join. */
    private static final String SKEWED_JOIN =
            """
            SELECT o_orderpriority, sum(MOD(l_partkey, o_custkey))
            FROM (SELECT IF(l_linenumber < 5, 1, l_orderkey) AS k, l_partkey FROM lineitem)
            JOIN orders ON k = o_orderkey
            GROUP BY o_orderpriority""";

    /** The planner cannot tell how few orders pass this filter. */
    private static final String SELECTIVE_JOIN =
            """
            SELECT o_orderpriority, sum(MOD(l_partkey, o_custkey))
            FROM lineitem JOIN orders ON l_orderkey = o_orderkey
            WHERE MOD(o_custkey, 300) = 1
            GROUP BY o_orderpriority""";

    /** The window and the join read one result, so whichever starts second is a late reader. */
    private static final String SHARED_SCAN =
            """
            WITH lines AS (SELECT l_orderkey, l_partkey FROM lineitem)
            SELECT 'window', sum(l_partkey * place) FROM (
              SELECT l_partkey, RANK() OVER (PARTITION BY l_orderkey ORDER BY l_partkey) AS place
              FROM lines)
            UNION ALL
            SELECT 'join', sum(MOD(l_partkey, o_custkey))
            FROM lines JOIN orders ON l_orderkey = o_orderkey""";

    private static List<String> sharedScanRows;
    private static List<String> skewedRows;
    private static List<String> selectiveRows;

    @BeforeAll
    static void runPlainJoinsOnFlinksShuffle() throws Exception {
        try (EmbeddedCluster flink = EmbeddedCluster.start(MANY_TASKS)) {
            JobExecutionResult skewed = run(flink, SKEWED_JOIN, Tpch.NO_BROADCAST_JOINS);
            assertThat(recordsReadAgain(flink.graph(skewed.getJobID()))).isZero();
            skewedRows = Rows.of(skewed);
            selectiveRows = Rows.of(run(flink, SELECTIVE_JOIN, Tpch.NO_BROADCAST_JOINS));
            sharedScanRows = Rows.of(run(flink, SHARED_SCAN, Tpch.NO_BROADCAST_JOINS));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"scheduler", "consumed", "incremental"})
    void aSkewedJoinThatIsSplitGivesTheRightRows(String policy) throws Exception {
        Settings split =
                Tpch.NO_BROADCAST_JOINS
                        .with("table.optimizer.skewed-join-optimization.strategy", "forced")
                        .with("table.optimizer.skewed-join-optimization.skewed-threshold", "64kb");
        assertRewrittenJoinGives(skewedRows, policy, SKEWED_JOIN, split);
    }

    @ParameterizedTest
    @ValueSource(strings = {"scheduler", "consumed", "incremental"})
    void aJoinMadeBroadcastAtRunTimeGivesTheRightRows(String policy) throws Exception {
        Settings broadcast =
                Tpch.NO_ADAPTIVE_JOINS
                        .with("table.optimizer.adaptive-broadcast-join.strategy", "runtime_only")
                        .with("table.optimizer.join.broadcast-threshold", 20_000);
        assertRewrittenJoinGives(selectiveRows, policy, SELECTIVE_JOIN, broadcast);
    }

    @ParameterizedTest
    @ValueSource(strings = {"consumed", "incremental"})
    void aScanThatFeedsAWindowAndAJoinGivesTheRightRows(String policy) throws Exception {
        Settings adaptive = Settings.DEFAULTS.with("table.optimizer.join.broadcast-threshold", 1);
        try (EmbeddedCluster cluster =
                Jobs.startWithPolicy(policy, MANY_TASKS.with(Settings.restarts(10)))) {
            JobExecutionResult kept = run(cluster, SHARED_SCAN, adaptive);

            assertThat(Rows.of(kept)).hasSize(2).isEqualTo(sharedScanRows);
            assertThat(Jobs.tasks(cluster.graph(kept.getJobID()), "AdaptiveJoin")).isNotEmpty();
            assertThat(cluster.metrics().restarts(kept.getJobID())).isZero();
            long freedFirst = cluster.metrics().spillway("releasedByConsumption");

            JobExecutionResult freed = run(cluster, SHARED_SCAN, Tpch.NO_BROADCAST_JOINS);

            assertThat(Rows.of(freed)).isEqualTo(sharedScanRows);
            assertThat(cluster.metrics().spillway("releasedByConsumption"))
                    .isGreaterThan(freedFirst);
        }
    }

    private static void assertRewrittenJoinGives(
            List<String> expected, String policy, String query, Settings rewrite) throws Exception {
        try (EmbeddedCluster cluster = Jobs.startWithPolicy(policy, MANY_TASKS)) {
            JobExecutionResult result =
                    Jobs.throughSpillway(cluster, () -> run(cluster, query, rewrite));

            assertThat(Rows.of(result)).hasSize(5).isEqualTo(expected);
            assertThat(recordsReadAgain(cluster.graph(result.getJobID()))).isPositive();
            Jobs.awaitNothingHeld(cluster);
            // Only the join's outputs are freed, and the scheduler may be first to some of them.
            long joinOutputs = Jobs.tasks(cluster.graph(result.getJobID()), "AdaptiveJoin").count();
            long freed = cluster.metrics().spillway("releasedByConsumption");
            if (policy.equals("scheduler")) {
                assertThat(freed).isZero();
            } else {
                assertThat(freed).isBetween(1L, joinOutputs);
            }
        }
    }

    private static JobExecutionResult run(EmbeddedCluster cluster, String query, Settings settings)
            throws Exception {
        var environment = cluster.environment(settings);
        Tpch.plan(environment, Jobs.TPCH_SCALE, query);
        StreamGraph plan = environment.getStreamGraph();
        assertThat(Jobs.broadcastEdges(plan)).isZero();
        return environment.execute(plan);
    }

    /** With no broadcast in the plan, only a rewritten join reads a record more than once. */
    private static long recordsReadAgain(AccessExecutionGraph job) {
        return Jobs.tasks(job, "")
                .mapToLong(
                        task -> {
                            IOMetrics metrics = task.getCurrentExecutionAttempt().getIOMetrics();
                            return metrics.getNumRecordsIn() - metrics.getNumRecordsOut();
                        })
                .sum();
    }
}
