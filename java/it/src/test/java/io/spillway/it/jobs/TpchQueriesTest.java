package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Rows;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tpch;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class TpchQueriesTest extends OnBothShuffles {
    private static final Settings BROADCAST_JOINS = Settings.DEFAULTS;

    static IntStream queries() {
        return IntStream.rangeClosed(1, Tpch.QUERIES);
    }

    @ParameterizedTest(name = "query {0}")
    @MethodSource("queries")
    void givesTheSameRowsAsFlinksShuffleWithBroadcastJoinsOnAndOff(int query) throws Exception {
        var oracle = plan(flink, query, BROADCAST_JOINS).executeAsync();
        List<String> withBroadcast = rowsOnSpillway(query, BROADCAST_JOINS);
        List<String> withoutBroadcast = rowsOnSpillway(query, Tpch.NO_BROADCAST_JOINS);
        List<String> expected = Rows.of(oracle.getJobExecutionResult().get());

        assertThat(expected).isNotEmpty().noneMatch(row -> row.contains("null"));
        assertThat(withBroadcast).isEqualTo(expected);
        assertThat(withoutBroadcast).isEqualTo(expected);
        Jobs.awaitNothingHeld(spillway);
    }

    @Test
    void theTwoSettingsDifferInBroadcasting() throws Exception {
        assertThat(Jobs.broadcastEdges(plan(spillway, 3, BROADCAST_JOINS).getStreamGraph()))
                .isPositive();
        assertThat(Jobs.broadcastEdges(plan(spillway, 3, Tpch.NO_BROADCAST_JOINS).getStreamGraph()))
                .isZero();
    }

    private static List<String> rowsOnSpillway(int query, Settings joins) throws Exception {
        return Rows.of(Jobs.throughSpillway(spillway, plan(spillway, query, joins)::execute));
    }

    private static StreamExecutionEnvironment plan(
            EmbeddedCluster cluster, int query, Settings joins) throws Exception {
        StreamExecutionEnvironment environment = cluster.environment(joins);
        Tpch.plan(environment, Jobs.TPCH_SCALE, Tpch.query(query));
        return environment;
    }
}
