package io.spillway.testkit.jobs;

import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.PartGenerator;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.RegionGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.writer.BinaryRowWriter;
import org.apache.flink.table.types.DataType;

/**
 * The TPC-H tables in memory. Each is generated once per process, so that a job spends its time on
 * the query and not on the generator.
 */
public final class TpchData {
    private static final int DECIMAL_DIGITS = 15;
    private static final Map<String, RowPages> GENERATED = new ConcurrentHashMap<>();
    private static final Distributions WORDS = Distributions.getDefaultDistributions();

    /** Comments are cut from this text. The standard 300 MiB of it take seconds to make. */
    private static final TextPool TEXT = new TextPool(8 << 20, WORDS);

    private TpchData() {}

    public static RowPages table(String name, double scale) {
        return GENERATED.computeIfAbsent(name + "@" + scale, key -> generate(name, scale));
    }

    /** Money is decimal, so that sums do not depend on the order of the rows. */
    static DataType rowType(String table) {
        return DataTypes.ROW(
                TpchTable.getTable(table).getColumns().stream()
                        .map(
                                column ->
                                        DataTypes.FIELD(
                                                column.getColumnName(), type(column).notNull()))
                        .toList());
    }

    private static DataType type(TpchColumn<?> column) {
        return switch (column.getType().getBase()) {
            case IDENTIFIER -> DataTypes.BIGINT();
            case INTEGER -> DataTypes.INT();
            case DATE -> DataTypes.DATE();
            case DOUBLE -> DataTypes.DECIMAL(DECIMAL_DIGITS, 2);
            case VARCHAR -> DataTypes.STRING();
        };
    }

    private static RowPages generate(String name, double scale) {
        return switch (name) {
            case "customer" ->
                    encode(TpchTable.CUSTOMER, new CustomerGenerator(scale, 1, 1, WORDS, TEXT));
            case "lineitem" ->
                    encode(TpchTable.LINE_ITEM, new LineItemGenerator(scale, 1, 1, WORDS, TEXT));
            case "nation" -> encode(TpchTable.NATION, new NationGenerator(WORDS, TEXT));
            case "orders" -> encode(TpchTable.ORDERS, new OrderGenerator(scale, 1, 1, WORDS, TEXT));
            case "part" -> encode(TpchTable.PART, new PartGenerator(scale, 1, 1, WORDS, TEXT));
            case "partsupp" ->
                    encode(TpchTable.PART_SUPPLIER, new PartSupplierGenerator(scale, 1, 1, TEXT));
            case "region" -> encode(TpchTable.REGION, new RegionGenerator(WORDS, TEXT));
            case "supplier" ->
                    encode(TpchTable.SUPPLIER, new SupplierGenerator(scale, 1, 1, WORDS, TEXT));
            default -> throw new IllegalArgumentException("TPC-H has no table " + name);
        };
    }

    private static <E extends TpchEntity> RowPages encode(
            TpchTable<E> table, Iterable<E> entities) {
        var columns = table.getColumns();
        RowPages rows = new RowPages(columns.size());
        BinaryRowData row = new BinaryRowData(columns.size());
        BinaryRowWriter writer = new BinaryRowWriter(row);
        for (E entity : entities) {
            writer.reset();
            for (int field = 0; field < columns.size(); field++) {
                write(writer, field, columns.get(field), entity);
            }
            writer.complete();
            rows.add(row);
        }
        return rows;
    }

    private static <E extends TpchEntity> void write(
            BinaryRowWriter writer, int field, TpchColumn<E> column, E entity) {
        switch (column.getType().getBase()) {
            case IDENTIFIER -> writer.writeLong(field, column.getIdentifier(entity));
            case INTEGER -> writer.writeInt(field, column.getInteger(entity));
            case DATE -> writer.writeInt(field, column.getDate(entity));
            case DOUBLE -> {
                long cents = Math.round(column.getDouble(entity) * 100);
                writer.writeDecimal(
                        field,
                        DecimalData.fromUnscaledLong(cents, DECIMAL_DIGITS, 2),
                        DECIMAL_DIGITS);
            }
            case VARCHAR ->
                    writer.writeString(field, StringData.fromString(column.getString(entity)));
        }
    }
}
