package io.spillway.testkit.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/** Flink SQL over the TPC-H tables. */
public final class Tpch {
    public static final int QUERIES = 22;

    /** Leaves joins as they were planned. Flink 2 otherwise rewrites them at run time. */
    public static final Settings NO_ADAPTIVE_JOINS =
            Settings.DEFAULTS
                    .with("table.optimizer.adaptive-broadcast-join.strategy", "none")
                    .with("table.optimizer.skewed-join-optimization.strategy", "none");

    public static final Settings NO_BROADCAST_JOINS =
            NO_ADAPTIVE_JOINS.with("table.optimizer.join.broadcast-threshold", -1);

    private Tpch() {}

    /** Adds a query to an environment. {@link Rows#of} gives its result. */
    public static void plan(StreamExecutionEnvironment environment, double scale, String query) {
        StreamTableEnvironment sql = StreamTableEnvironment.create(environment);
        // In the order of their FROM clauses, some of the queries are cross joins.
        sql.getConfig()
                .set("table.optimizer.join-reorder-enabled", "true")
                .set("table.optimizer.bushy-join-reorder-threshold", "1");
        for (TpchTable<?> table : TpchTable.getTables()) {
            Schema schema =
                    Schema.newBuilder()
                            .fromRowDataType(TpchData.rowType(table.getTableName()))
                            .build();
            sql.createTemporaryTable(
                    table.getTableName(),
                    TableDescriptor.forConnector(TpchConnector.NAME)
                            .schema(schema)
                            .option(TpchConnector.SCALE, scale)
                            .build());
        }
        Rows.keep(sql.toDataStream(sql.sqlQuery(query)));
    }

    /** Generates all the tables now, rather than when a query is first planned. */
    public static void generate(double scale) {
        TpchTable.getTables().parallelStream()
                .forEach(table -> TpchData.table(table.getTableName(), scale));
    }

    /** One of the 22 queries, turned from the generator library's dialect into Flink's. */
    public static String query(int number) throws IOException {
        try (InputStream text =
                TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
            return new String(Objects.requireNonNull(text).readAllBytes(), UTF_8)
                    .replaceAll("(?m)^--.*", "")
                    .replaceAll("decimal '([0-9.]+)'", "$1")
                    .replaceAll("date\\(('[0-9-]+')\\)", "DATE $1")
                    .replaceAll("\\bvalue\\b", "`value`")
                    .replaceAll("(?s)CREATE OR REPLACE VIEW (\\w+) AS(.*?);", "WITH $1 AS ($2)")
                    .replace(";", "");
        }
    }
}
