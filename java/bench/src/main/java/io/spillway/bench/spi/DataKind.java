package io.spillway.bench.spi;

import io.trino.tpch.LineItem;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.PartSupplier;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.TextPool;
import java.io.IOException;
import java.util.Iterator;
import java.util.SplittableRandom;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.runtime.streamrecord.StreamElementSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.writer.BinaryRowWriter;
import org.apache.flink.table.runtime.typeutils.ArrayDataSerializer;
import org.apache.flink.table.runtime.typeutils.BinaryRowDataSerializer;
import org.apache.flink.table.types.logical.FloatType;

/** The records that are shuffled. Rows have the bytes that a SQL job gives its exchanges. */
public enum DataKind {
    /** TPC-H lineitem, whole rows, partitioned by order. */
    LINEITEM(DataKind::lineitem),
    /** Its six key and price columns. */
    KEYS(DataKind::keys),
    /** Pairs of longs: a key below ten million, and a value below a hundred thousand. */
    LONGS(DataKind::longs),
    /** TPC-H partsupp, whose rows are mostly comment. */
    TEXT(DataKind::text),
    /** 200 random bytes, which no codec can shrink. */
    RANDOM(DataKind::random),
    /** A key and 1 MiB of text. */
    LARGE(DataKind::large),
    /** A key and an array of 128 random floats, like an embedding. */
    FLOATS(DataKind::floats),
    /** A key and 499 columns of numbers and short words, of which 97% are null. */
    SPARSE(DataKind::sparse),
    /** Two TPC-DS fact tables and two public data sets, each as SQL rows and as tuples. */
    STORE_SALES(() -> Tables.storeSales().asRows()),
    STORE_SALES_TUPLES(() -> Tables.storeSales().asTuples()),
    CATALOG_SALES(() -> Tables.catalogSales().asRows()),
    CATALOG_SALES_TUPLES(() -> Tables.catalogSales().asTuples()),
    FLIGHTS(() -> Tables.flights().asRows()),
    FLIGHTS_TUPLES(() -> Tables.flights().asTuples()),
    CITIES(() -> Tables.cities().asRows()),
    CITIES_TUPLES(() -> Tables.cities().asTuples()),
    /** The cities as lines of JSON. */
    JSON(() -> Tables.citiesAsJson().asLines()),
    /** Repetitive JSON log lines. */
    LOGS(LogLines::new),
    /** Log lines for the even subpartitions, and rows of six numbers for the odd ones. */
    MIXED(() -> byParity(new LogLines(), sixNumbers(Integer.MAX_VALUE))),
    /** Log lines for one hot subpartition, and as many rows of six numbers for all the others. */
    MIXED_HOT(DataKind::oneHot),
    /** Rows of six numbers that look alike, but the even subpartitions get the same few again. */
    MIXED_REPEATS(() -> byParity(sixNumbers(20), sixNumbers(Integer.MAX_VALUE)));

    @FunctionalInterface
    private interface Sources {
        Source open() throws IOException;
    }

    /** Serializes the next record, and returns the key that it is partitioned by. */
    @FunctionalInterface
    interface Source {
        long writeNext(DataOutputView target) throws IOException;
    }

    private static final double TPCH_SCALE = 10;
    private static final long SEED = 1;
    private static final int LARGE_BYTES = 1 << 20;
    private static final int FLOATS_PER_ROW = 128;
    private static final int SPARSE_COLUMNS = 500;
    private static final double SPARSE_NULL_SHARE = 0.97;

    @SuppressWarnings("ImmutableEnumChecker") // Method references hold no state.
    private final Sources sources;

    DataKind(Sources sources) {
        this.sources = sources;
    }

    /** Every source of a kind gives the same records. */
    Source newSource() throws IOException {
        return sources.open();
    }

    private static Source lineitem() {
        Iterator<LineItem> items = new LineItemGenerator(TPCH_SCALE, 1, 1).iterator();
        Row row = new Row(16);
        return target -> {
            LineItem item = items.next();
            row.bigint(item.getOrderKey()).bigint(item.getPartKey()).bigint(item.getSupplierKey());
            row.integer(item.getLineNumber()).decimal(100 * item.getQuantity());
            row.decimal(item.getExtendedPriceInCents());
            row.decimal(item.getDiscountPercent()).decimal(item.getTaxPercent());
            row.string(item.getReturnFlag()).string(item.getStatus());
            row.integer(item.getShipDate()).integer(item.getCommitDate());
            row.integer(item.getReceiptDate());
            row.string(item.getShipInstructions()).string(item.getShipMode());
            return row.string(item.getComment()).writeTo(target);
        };
    }

    private static Source keys() {
        Iterator<LineItem> items = new LineItemGenerator(TPCH_SCALE, 1, 1).iterator();
        Row row = new Row(6);
        return target -> {
            LineItem item = items.next();
            row.bigint(item.getOrderKey()).bigint(item.getPartKey()).bigint(item.getSupplierKey());
            row.decimal(100 * item.getQuantity()).decimal(item.getExtendedPriceInCents());
            return row.decimal(item.getDiscountPercent()).writeTo(target);
        };
    }

    private static Source longs() {
        SplittableRandom random = new SplittableRandom(SEED);
        Row row = new Row(2);
        return target ->
                row.bigint(random.nextLong(10_000_000))
                        .bigint(random.nextLong(100_000))
                        .writeTo(target);
    }

    private static Source text() {
        // Five times the scale, so that the rows do not run out below the largest pool.
        Iterator<PartSupplier> offers = new PartSupplierGenerator(5 * TPCH_SCALE, 1, 1).iterator();
        Row row = new Row(5);
        return target -> {
            PartSupplier offer = offers.next();
            row.bigint(offer.getPartKey()).bigint(offer.getSupplierKey());
            row.integer(offer.getAvailableQuantity()).decimal(offer.getSupplyCostInCents());
            return row.string(offer.getComment()).writeTo(target);
        };
    }

    private static Source random() {
        SplittableRandom random = new SplittableRandom(SEED);
        byte[] record = new byte[200];
        return target -> {
            random.nextBytes(record);
            target.write(record);
            return random.nextLong();
        };
    }

    private static Source large() {
        TextPool text = TextPool.getDefaultTextPool();
        SplittableRandom random = new SplittableRandom(SEED);
        Row row = new Row(2);
        return target -> {
            int start = random.nextInt(text.size() - LARGE_BYTES);
            row.bigint(random.nextLong());
            return row.string(text.getText(start, start + LARGE_BYTES)).writeTo(target);
        };
    }

    private static Source floats() {
        SplittableRandom random = new SplittableRandom(SEED);
        float[] values = new float[FLOATS_PER_ROW];
        Row row = new Row(2);
        return target -> {
            for (int index = 0; index < values.length; index++) {
                values[index] = (float) random.nextGaussian();
            }
            return row.bigint(random.nextLong(1L << 40)).floats(values).writeTo(target);
        };
    }

    private static Source sparse() {
        SplittableRandom random = new SplittableRandom(SEED);
        Row row = new Row(SPARSE_COLUMNS);
        return target -> {
            row.bigint(random.nextLong(1L << 40));
            for (int column = 1; column < SPARSE_COLUMNS; column++) {
                if (random.nextDouble() < SPARSE_NULL_SHARE) {
                    row.missing();
                } else if (column % 4 == 0) {
                    row.string("tag" + random.nextInt(1000));
                } else {
                    row.bigint(random.nextInt(1_000_000));
                }
            }
            return row.writeTo(target);
        };
    }

    private static Source sixNumbers(int distinctRows) {
        SplittableRandom choices = new SplittableRandom(SEED);
        Row row = new Row(6);
        return target -> {
            SplittableRandom random = new SplittableRandom(choices.nextInt(distinctRows));
            for (int bits = 24; bits > 0; bits -= 4) {
                row.bigint(random.nextInt(1 << bits));
            }
            return row.writeTo(target);
        };
    }

    private static Source byParity(Source even, Source odd) {
        SplittableRandom random = new SplittableRandom(SEED);
        return target -> {
            long key = random.nextLong();
            (RecordPool.hashOf(key) % 2 == 0 ? even : odd).writeNext(target);
            return key;
        };
    }

    private static Source oneHot() {
        SplittableRandom random = new SplittableRandom(SEED);
        Source lines = new LogLines();
        Source numbers = sixNumbers(Integer.MAX_VALUE);
        return target -> {
            if (random.nextBoolean()) {
                return numbers.writeNext(target);
            }
            lines.writeNext(target);
            return 0;
        };
    }

    /** Fills a row from left to right. Its first field is its key. */
    private static final class Row {
        private static final int DECIMAL_PRECISION = 15;
        private static final ArrayDataSerializer FLOAT_ARRAYS =
                new ArrayDataSerializer(new FloatType());

        private final BinaryRowData row;
        private final BinaryRowWriter writer;
        private final StreamElementSerializer<BinaryRowData> serializer;
        private int field;

        Row(int fields) {
            row = new BinaryRowData(fields);
            writer = new BinaryRowWriter(row);
            serializer = new StreamElementSerializer<>(new BinaryRowDataSerializer(fields));
        }

        Row bigint(long value) {
            writer.writeLong(field++, value);
            return this;
        }

        Row integer(int value) {
            writer.writeInt(field++, value);
            return this;
        }

        Row decimal(long hundredths) {
            DecimalData value = DecimalData.fromUnscaledLong(hundredths, DECIMAL_PRECISION, 2);
            writer.writeDecimal(field++, value, DECIMAL_PRECISION);
            return this;
        }

        Row string(String value) {
            writer.writeString(field++, StringData.fromString(value));
            return this;
        }

        Row floats(float[] values) {
            writer.writeArray(field++, BinaryArrayData.fromPrimitiveArray(values), FLOAT_ARRAYS);
            return this;
        }

        Row missing() {
            writer.setNullAt(field++);
            return this;
        }

        long writeTo(DataOutputView target) throws IOException {
            writer.complete();
            serializer.serialize(new StreamRecord<>(row), target);
            long key = row.getLong(0);
            writer.reset();
            field = 0;
            return key;
        }
    }
}
