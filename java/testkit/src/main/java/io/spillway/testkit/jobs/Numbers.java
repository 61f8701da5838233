package io.spillway.testkit.jobs;

import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** The plainest input for a job: the numbers from 0 up to a count. */
public final class Numbers {
    /** The name of the operator that produces them. */
    public static final String SOURCE = "numbers";

    private Numbers() {}

    public static SingleOutputStreamOperator<Long> upTo(
            StreamExecutionEnvironment environment, long count, int producers) {
        GeneratedSource<Long> source =
                new GeneratedSource<>(
                        (index, shares) ->
                                LongStream.range(
                                                count * index / shares,
                                                count * (index + 1) / shares)
                                        .iterator(),
                        producers);
        return environment
                .fromSource(source, WatermarkStrategy.noWatermarks(), SOURCE, Types.LONG)
                .setParallelism(producers);
    }

    /**
     * An all-to-all exchange whose consumers, unlike those of keyBy, do not sort their input first.
     */
    public static DataStream<Long> scatter(DataStream<Long> numbers) {
        return numbers.partitionCustom(
                (Long key, int consumers) -> Math.floorMod(key, consumers), number -> number);
    }

    /** Plans two stages of as many tasks. The second tallies what has passed {@code reader}. */
    public static void planExchange(
            StreamExecutionEnvironment environment,
            long count,
            int tasks,
            MapFunction<Long, Long> reader) {
        Tally.take(
                scatter(upTo(environment, count, tasks)).map(reader).setParallelism(tasks), tasks);
    }

    /** The numbers after a first exchange, on their way into a second. */
    public static DataStream<Long> relayed(
            StreamExecutionEnvironment environment, long count, int tasks) {
        return scatter(upTo(environment, count, tasks))
                .map(number -> number)
                .setParallelism(tasks)
                .rebalance();
    }
}
