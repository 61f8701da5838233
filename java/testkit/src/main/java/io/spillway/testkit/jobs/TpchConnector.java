package io.spillway.testkit.jobs;

import io.trino.tpch.TpchTable;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.SourceProvider;
import org.apache.flink.table.connector.source.abilities.SupportsStatisticReport;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.apache.flink.table.plan.stats.ColumnStats;
import org.apache.flink.table.plan.stats.TableStats;

/** The SQL connector {@code tpch}, which scans the {@link TpchData} table of the same name. */
public final class TpchConnector implements DynamicTableSourceFactory {
    static final String NAME = "tpch";
    static final ConfigOption<Double> SCALE =
            ConfigOptions.key("scale").doubleType().noDefaultValue();

    private static final int MIN_ROWS_PER_TASK = 1000;

    /** The table that a key column refers to, by the column's name without its prefix. */
    private static final Map<String, String> KEYS =
            Map.of(
                    "custkey",
                    "customer",
                    "nationkey",
                    "nation",
                    "orderkey",
                    "orders",
                    "partkey",
                    "part",
                    "regionkey",
                    "region",
                    "suppkey",
                    "supplier");

    @Override
    public String factoryIdentifier() {
        return NAME;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of(SCALE);
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        double scale = FactoryUtil.createTableFactoryHelper(this, context).getOptions().get(SCALE);
        return new Scan(context.getObjectIdentifier().getObjectName(), scale);
    }

    private static GeneratedSource<RowData> source(String table, double scale) {
        int rows = TpchData.table(table, scale).count();
        return new GeneratedSource<>(
                (index, shares) -> TpchData.table(table, scale).share(rows, index, shares),
                Math.max(1, rows / MIN_ROWS_PER_TASK));
    }

    private record Scan(String table, double scale)
            implements ScanTableSource, SupportsStatisticReport {
        @Override
        public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
            return SourceProvider.of(source(table, scale));
        }

        /** The planner needs the keys' distinct counts to find a sane join order. */
        @Override
        public TableStats reportStatistics() {
            Map<String, ColumnStats> columns = new HashMap<>();
            for (var column : TpchTable.getTable(table).getColumns()) {
                String target = KEYS.get(column.getSimplifiedColumnName());
                if (target != null) {
                    long distinct = TpchData.table(target, scale).count();
                    columns.put(
                            column.getColumnName(),
                            ColumnStats.Builder.builder()
                                    .setNdv(distinct)
                                    .setNullCount(0L)
                                    .build());
                }
            }
            return new TableStats(TpchData.table(table, scale).count(), columns);
        }

        @Override
        public ChangelogMode getChangelogMode() {
            return ChangelogMode.insertOnly();
        }

        @Override
        public DynamicTableSource copy() {
            return new Scan(table, scale);
        }

        @Override
        public String asSummaryString() {
            return table;
        }
    }
}
