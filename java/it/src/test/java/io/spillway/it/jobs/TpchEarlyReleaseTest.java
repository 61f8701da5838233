package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Rows;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tpch;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** There is no restart strategy, so one reader that came late would fail its query. */
@Tag("soak")
@Timeout(value = 30, unit = TimeUnit.MINUTES)
class TpchEarlyReleaseTest extends OnBothShuffles {
    private static final double SCALE = 0.1;

    @Test
    void allQueriesGiveFlinksRowsUnderIncrementalWithDefaultJoins() throws Exception {
        int withDefaultJoin = 0;
        for (int query = 1; query <= Tpch.QUERIES; query++) {
            JobClient oracle = start(flink, query, Settings.DEFAULTS);
            JobExecutionResult result =
                    start(spillway, query, Settings.releasePolicy("incremental"))
                            .getJobExecutionResult()
                            .get();
            List<String> expected = Rows.of(oracle.getJobExecutionResult().get());

            assertThat(Rows.of(result)).as("query " + query).isNotEmpty().isEqualTo(expected);
            Jobs.awaitNothingHeld(spillway);
            if (Jobs.tasks(spillway.graph(result.getJobID()), Jobs.DEFAULT_JOIN).count() > 0) {
                withDefaultJoin++;
            }
        }

        assertThat(withDefaultJoin).isPositive();
        System.out.println("queries with a " + Jobs.DEFAULT_JOIN + ": " + withDefaultJoin);
        for (String gauge :
                List.of(
                        "storedBytesWritten",
                        "bytesFreedEarly",
                        "releasedByConsumption",
                        "releasedByScheduler")) {
            assertThat(spillway.metrics().spillway(gauge)).as(gauge).isPositive();
            System.out.println(gauge + ": " + spillway.metrics().spillway(gauge));
        }
    }

    private static JobClient start(EmbeddedCluster cluster, int query, Settings options)
            throws Exception {
        var environment = cluster.environment(options);
        Tpch.plan(environment, SCALE, Tpch.query(query));
        return environment.executeAsync();
    }
}
