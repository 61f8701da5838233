package io.spillway.testkit.cluster;

import io.spillway.testkit.jobs.Tally;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/** A SQL join of two tables of CSV files, both too large for the planner to broadcast. */
public record FileJoin(Path directory) {
    private static final long ORDERS = 80_000;
    private static final long LINES = 3 * ORDERS;
    private static final int FILES_PER_TABLE = 4;

    private static final String TABLE =
            """
            CREATE TABLE %s (%s)
            WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s')""";

    private static final String QUERY =
            """
            SELECT l_number, l_comment, o_custkey, o_comment
            FROM lineitem JOIN orders ON l_orderkey = o_orderkey""";

    public static FileJoin writeTo(Path directory) throws IOException {
        write(
                directory.resolve("orders"),
                ORDERS,
                order -> order + "," + customerOf(order) + "," + comment(order));
        write(
                directory.resolve("lineitem"),
                LINES,
                line -> line + "," + orderOf(line) + "," + comment(-line));
        return new FileJoin(directory);
    }

    /**
     * Adds the query to an environment. It ends in a {@link Tally}.
     *
     * @param inJoin runs in the join's own tasks, and so can hold them before they read
     */
    public void plan(
            StreamExecutionEnvironment environment, MapFunction<Long, Long> inJoin, int tasks) {
        StreamTableEnvironment sql = StreamTableEnvironment.create(environment);
        environment.setParallelism(tasks);
        sql.getConfig().set("table.exec.resource.default-parallelism", Integer.toString(tasks));
        declare(sql, "orders", "o_orderkey BIGINT, o_custkey BIGINT, o_comment STRING");
        declare(sql, "lineitem", "l_number BIGINT, l_orderkey BIGINT, l_comment STRING");
        DataStream<Row> rows = sql.toDataStream(sql.sqlQuery(QUERY));
        Tally.take(rows.map(FileJoin::fingerprint, Types.LONG).map(inJoin), tasks);
    }

    /** The right result, worked out without Flink. */
    public static Tally expected() {
        return Tally.of(
                LongStream.range(0, LINES)
                        .mapToObj(FileJoin::joined)
                        .mapToLong(FileJoin::fingerprint));
    }

    private static Row joined(long line) {
        long order = orderOf(line);
        return Row.of(line, comment(-line), customerOf(order), comment(order));
    }

    private static long fingerprint(Row row) {
        long fingerprint = 0;
        for (int field = 0; field < row.getArity(); field++) {
            fingerprint = 1_000_003 * fingerprint + row.getFieldAs(field).hashCode();
        }
        return fingerprint;
    }

    private static long orderOf(long line) {
        return line * 7919 % ORDERS;
    }

    private static long customerOf(long order) {
        return order * 31 % 1000;
    }

    private static String comment(long seed) {
        return "comment " + Long.toHexString(seed * 0x9E3779B97F4A7C15L);
    }

    private void declare(StreamTableEnvironment sql, String table, String columns) {
        sql.executeSql(TABLE.formatted(table, columns, directory.resolve(table).toUri()));
    }

    private static void write(Path table, long rows, LongFunction<String> row) throws IOException {
        Files.createDirectory(table);
        long share = rows / FILES_PER_TABLE;
        for (long first = 0; first < rows; first += share) {
            Files.write(
                    table.resolve(first + ".csv"),
                    LongStream.range(first, first + share).mapToObj(row).toList());
        }
    }
}
