package io.spillway.testkit.remote;

import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Tally;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** One shuffle of rows that anybody could read, and that a test can search for. */
public final class PhoneBookJob {
    public static final String IN_EACH_ROW = "phone 555-";
    public static final int TASKS = 2;

    private static final long ROWS = 20_000;

    private PhoneBookJob() {}

    public static void plan(
            StreamExecutionEnvironment environment, MapFunction<Long, Long> inConsumers) {
        var numbers =
                Numbers.upTo(environment, ROWS, TASKS)
                        .map(number -> IN_EACH_ROW + number, Types.STRING)
                        .setParallelism(TASKS)
                        .rebalance()
                        .map(row -> Long.parseLong(row.substring(IN_EACH_ROW.length())), Types.LONG)
                        .setParallelism(TASKS);
        Tally.take(numbers.map(inConsumers, Types.LONG).setParallelism(TASKS), TASKS);
    }

    public static Tally expected() {
        return Tally.ofNumbersUpTo(ROWS);
    }
}
