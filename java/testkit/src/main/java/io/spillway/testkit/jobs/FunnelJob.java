package io.spillway.testkit.jobs;

import java.util.List;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Two producers of numbers, then one task that sends them all to the first of two tallies. */
public final class FunnelJob {
    private FunnelJob() {}

    /** {@code points} run in that one task. */
    public static void plan(
            StreamExecutionEnvironment environment,
            String sourceName,
            long count,
            List<MapFunction<Long, Long>> points) {
        var numbers =
                Numbers.scatter(Numbers.upTo(environment, count, 2).name(sourceName))
                        .map(number -> number)
                        .setParallelism(1);
        for (MapFunction<Long, Long> point : points) {
            numbers = numbers.map(point).setParallelism(1);
        }
        Tally.take(numbers.partitionCustom((Long key, int consumers) -> 0, number -> number), 2);
    }
}
