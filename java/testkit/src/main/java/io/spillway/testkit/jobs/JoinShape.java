package io.spillway.testkit.jobs;

import static java.util.stream.Collectors.joining;

import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/**
 * SQL joins of facts with dimensions, sized so that Flink 2 treats each in another way under its
 * default join settings. The planner knows no sizes, so it leaves every choice to run time.
 */
public enum JoinShape {
    /** The smaller side is on the left, and too large to broadcast. */
    PLAIN(1, 12_000, 1_000),
    BROADCAST(1, 100, 1_000),
    /** One key has more than the 256 MiB from which Flink splits a task's input. */
    SKEWED(1, 12_000, 10_000),
    /** The smaller side is on the right. */
    SWAPPED(1, 12_000, 1_000),
    CHAIN(3, 12_000, 1_000);

    /** The most tasks that the scheduler gives a join. Flink's distribution allows only one. */
    public static final Settings FOUR_TASKS = Settings.DEFAULTS.with("parallelism.default", 4);

    /** The name of the operator that runs in the last join's tasks. */
    public static final String LAST_JOIN = "after the last join";

    private static final long FACTS = 32_000;
    private static final int DIMENSION_BYTES = 1_000;
    private static final int PRODUCERS = 4;

    public final int joins;
    private final long dimensionRows;
    private final int factBytes;

    JoinShape(int joins, long dimensionRows, int factBytes) {
        this.joins = joins;
        this.dimensionRows = dimensionRows;
        this.factBytes = factBytes;
    }

    /**
     * Adds the query to an environment. It ends in a {@link Tally}.
     *
     * @param inLastJoin can hold the last join's tasks before they read
     */
    public void plan(StreamExecutionEnvironment environment, MapFunction<Long, Long> inLastJoin) {
        StreamTableEnvironment sql = StreamTableEnvironment.create(environment);
        sql.createTemporaryView("f", table(environment, FACTS, factBytes));
        for (int join = 0; join < joins; join++) {
            sql.createTemporaryView("d" + join, table(environment, dimensionRows, DIMENSION_BYTES));
        }
        DataStream<Long> fingerprints =
                sql.toDataStream(sql.sqlQuery(query()))
                        .map(row -> row.<Long>getFieldAs(0), Types.LONG)
                        .map(inLastJoin)
                        .name(LAST_JOIN);
        // Behind an exchange, since the scheduler splits no join whose parallelism is given.
        Tally.take(fingerprints.rebalance(), 1);
    }

    /** The right result, worked out without Flink. */
    public Tally expected() {
        return Tally.of(LongStream.range(0, FACTS).map(this::fingerprint));
    }

    /** What a single join reads, unless a rewrite has its tasks share some rows. */
    public long inputRows() {
        return FACTS + dimensionRows;
    }

    /** The lengths keep the planner from dropping the text before the joins. */
    private String query() {
        String from =
                this == SWAPPED || this == CHAIN
                        ? "f" + forEachJoin(" JOIN d# ON f.key# = d#.id")
                        : "d0 JOIN f ON f.key0 = d0.id";
        return "SELECT f.id * 100000"
                + forEachJoin(" + d#.id")
                + " + CHAR_LENGTH(f.filler"
                + forEachJoin(" || d#.filler")
                + ") FROM "
                + from;
    }

    private String forEachJoin(String text) {
        return IntStream.range(0, joins)
                .mapToObj(join -> text.replace("#", Integer.toString(join)))
                .collect(joining());
    }

    private long fingerprint(long fact) {
        long ofDimensions =
                IntStream.range(0, joins)
                        .mapToLong(join -> key(fact, join) + DIMENSION_BYTES)
                        .sum();
        return fact * 100_000 + factBytes + ofDimensions;
    }

    private long key(long fact, int join) {
        return this == SKEWED && fact % 10 != 0 ? 0 : fact * (7919 + 2L * join) % dimensionRows;
    }

    private DataStream<Row> table(StreamExecutionEnvironment environment, long rows, int bytes) {
        String filler = "x".repeat(bytes);
        String[] columns = {"id", "key0", "key1", "key2", "filler"};
        return Numbers.upTo(environment, rows, PRODUCERS)
                .map(
                        id -> Row.of(id, key(id, 0), key(id, 1), key(id, 2), filler),
                        Types.ROW_NAMED(
                                columns,
                                Types.LONG,
                                Types.LONG,
                                Types.LONG,
                                Types.LONG,
                                Types.STRING))
                .setParallelism(PRODUCERS);
    }
}
