package io.spillway.bench.spi;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.PrimitiveIterator;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.BigDecSerializer;
import org.apache.flink.api.common.typeutils.base.DoubleSerializer;
import org.apache.flink.api.common.typeutils.base.InstantSerializer;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.typeutils.runtime.TupleSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamElementSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * A table whose cells are text or null, and the two forms in which Flink jobs shuffle it.
 *
 * @param keyColumn the column that it is partitioned by
 * @param rows to be read once
 */
record Table(List<Type> types, int keyColumn, Iterator<List<@Nullable String>> rows) {
    enum Type {
        INT,
        BIGINT,
        DOUBLE,
        /** DECIMAL(7, 2), or a {@link BigDecimal}. */
        MONEY,
        STRING,
        TIMESTAMP
    }

    /** A table is read up to here, and then sent again. */
    private static final int MAX_ROWS = 350_000;

    /** As {@code BinaryRowData}, which SQL jobs exchange. */
    DataKind.Source asRows() throws IOException {
        LogicalType[] sqlTypes = types.stream().map(Table::sqlType).toArray(LogicalType[]::new);
        return serialized(
                new RowDataSerializer(sqlTypes),
                cells -> {
                    GenericRowData row = new GenericRowData(types.size());
                    for (int column = 0; column < types.size(); column++) {
                        String cell = cells.get(column);
                        row.setField(
                                column, cell == null ? null : sqlValue(types.get(column), cell));
                    }
                    return row;
                });
    }

    /**
     * As tuples, which DataStream jobs exchange. They have at most 25 fields, so two are nested.
     */
    DataKind.Source asTuples() throws IOException {
        int half = types.size() / 2;
        return serialized(
                tupleOf(serializerOf(0, half), serializerOf(half, types.size())),
                cells -> {
                    Tuple both = Tuple.newInstance(2);
                    both.setField(tuple(cells, 0, half), 0);
                    both.setField(tuple(cells, half, types.size()), 1);
                    return both;
                });
    }

    /** Each row's only cell as a {@code String}, partitioned by itself. */
    DataKind.Source asLines() throws IOException {
        return serialized(StringSerializer.INSTANCE, cells -> Objects.requireNonNull(cells.get(0)));
    }

    /**
     * A run needs more rows than a table has. Each pass deals them out anew, so that no codec sees
     * a row twice within a buffer.
     */
    private <T> DataKind.Source serialized(
            TypeSerializer<T> serializer, Function<List<@Nullable String>, T> convert)
            throws IOException {
        record Keyed(long key, ByteBuffer bytes) {}
        StreamElementSerializer<T> elements = new StreamElementSerializer<>(serializer);
        DataOutputSerializer output = new DataOutputSerializer(256);
        List<Keyed> records = new ArrayList<>();
        while (rows.hasNext() && records.size() < MAX_ROWS) {
            List<@Nullable String> cells = rows.next();
            output.clear();
            elements.serialize(new StreamRecord<>(convert.apply(cells)), output);
            String key = String.valueOf(cells.get(keyColumn));
            records.add(new Keyed(key.hashCode(), ByteBuffer.wrap(output.getCopyOfBuffer())));
        }
        PrimitiveIterator.OfInt numbers = IntStream.iterate(0, last -> last + 1).iterator();
        return target -> {
            int number = numbers.nextInt();
            Keyed record = records.get(number % records.size());
            target.write(record.bytes().array());
            return record.key() + 0x9E3779B97F4A7C15L * (number / records.size());
        };
    }

    private static LogicalType sqlType(Type type) {
        return (switch (type) {
                    case INT -> DataTypes.INT();
                    case BIGINT -> DataTypes.BIGINT();
                    case DOUBLE -> DataTypes.DOUBLE();
                    case MONEY -> DataTypes.DECIMAL(7, 2);
                    case STRING -> DataTypes.STRING();
                    case TIMESTAMP -> DataTypes.TIMESTAMP_LTZ(3);
                })
                .getLogicalType();
    }

    private static @Nullable Object sqlValue(Type type, String cell) {
        return switch (type) {
            case MONEY -> DecimalData.fromBigDecimal(new BigDecimal(cell), 7, 2);
            case STRING -> StringData.fromString(cell);
            case TIMESTAMP -> TimestampData.fromInstant(Instant.parse(cell));
            default -> javaValue(type, cell);
        };
    }

    /** The serializers of numbers take no null, so a missing number is zero. */
    private static @Nullable Object javaValue(Type type, @Nullable String cell) {
        return switch (type) {
            case INT -> Integer.valueOf(cell == null ? "0" : cell);
            case BIGINT -> Long.valueOf(cell == null ? "0" : cell);
            case DOUBLE -> Double.valueOf(cell == null ? "0" : cell);
            case MONEY -> cell == null ? null : new BigDecimal(cell);
            case STRING -> cell;
            case TIMESTAMP -> cell == null ? null : Instant.parse(cell);
        };
    }

    private Tuple tuple(List<@Nullable String> cells, int start, int end) {
        Tuple tuple = Tuple.newInstance(end - start);
        for (int column = start; column < end; column++) {
            tuple.setField(javaValue(types.get(column), cells.get(column)), column - start);
        }
        return tuple;
    }

    private TypeSerializer<Tuple> serializerOf(int start, int end) {
        TypeSerializer<?>[] fields = new TypeSerializer<?>[end - start];
        Arrays.setAll(fields, field -> serializerOf(types.get(start + field)));
        return tupleOf(fields);
    }

    private static TypeSerializer<?> serializerOf(Type type) {
        return switch (type) {
            case INT -> IntSerializer.INSTANCE;
            case BIGINT -> LongSerializer.INSTANCE;
            case DOUBLE -> DoubleSerializer.INSTANCE;
            case MONEY -> BigDecSerializer.INSTANCE;
            case STRING -> StringSerializer.INSTANCE;
            case TIMESTAMP -> InstantSerializer.INSTANCE;
        };
    }

    @SuppressWarnings("unchecked") // The class of tuples of that arity, whose fields are not typed.
    private static TypeSerializer<Tuple> tupleOf(TypeSerializer<?>... fields) {
        return new TupleSerializer<>((Class<Tuple>) Tuple.getTupleClass(fields.length), fields);
    }
}
