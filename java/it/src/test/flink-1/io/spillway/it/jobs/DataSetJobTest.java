package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Settings;
import java.util.List;
import org.apache.flink.api.common.ExecutionMode;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.DataSet;
import org.apache.flink.api.java.ExecutionEnvironment;
import org.apache.flink.api.java.tuple.Tuple2;
import org.junit.jupiter.api.Test;

@SuppressWarnings("deprecation") // The whole DataSet API is deprecated in Flink 1.20.
class DataSetJobTest {
    private static final int KEYS = 1000;

    @Test
    void aJoinAndAGroupingGiveTheSameRowsAsOnFlinksShuffle() throws Exception {
        try (EmbeddedCluster flink = EmbeddedCluster.start(Settings.DEFAULTS);
                EmbeddedCluster spillway = EmbeddedCluster.start(Settings.SPILLWAY)) {
            var expected = sumsByKey(flink);
            var rows = Jobs.throughSpillway(spillway, () -> sumsByKey(spillway));
            assertThat(rows).hasSize(KEYS).containsExactlyInAnyOrderElementsOf(expected);
            Jobs.awaitNothingHeld(spillway);
        }
    }

    private static List<Tuple2<Long, Long>> sumsByKey(EmbeddedCluster cluster) throws Exception {
        var environment =
                new ExecutionEnvironment(
                        cluster.executors(),
                        cluster.clientOptions(Settings.DEFAULTS),
                        DataSetJobTest.class.getClassLoader());
        environment.setParallelism(4);
        // The default of this API is pipelined exchanges, which Spillway leaves to Flink.
        environment.getConfig().setExecutionMode(ExecutionMode.BATCH);
        DataSet<Tuple2<Long, Long>> facts =
                environment
                        .generateSequence(1, 200_000)
                        .map(number -> Tuple2.of(number % KEYS, number))
                        .returns(Types.TUPLE(Types.LONG, Types.LONG));
        return facts.join(environment.generateSequence(0, KEYS))
                .where(0)
                .equalTo(key -> key)
                .with((fact, key) -> fact)
                .returns(facts.getType())
                .groupBy(0)
                .sum(1)
                .collect();
    }
}
