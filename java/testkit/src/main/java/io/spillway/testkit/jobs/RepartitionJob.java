package io.spillway.testkit.jobs;

import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.util.MathUtils;

/**
 * A job that does little but shuffle: it scans TPC-H's lineitem rows from memory, repartitions them
 * one or more times, and takes a {@link Tally}.
 *
 * @param rows how many rows to send; the scan starts over if the table has fewer
 */
public record RepartitionJob(double scale, long rows, int shuffles, int parallelism) {
    private static final String TABLE = "lineitem";

    /** A job in which each shuffle carries about so many bytes. */
    public static RepartitionJob ofBytes(double scale, long bytes, int shuffles, int parallelism) {
        RowPages table = TpchData.table(TABLE, scale);
        long rows = (long) ((double) bytes / table.bytes() * table.count());
        return new RepartitionJob(scale, rows, shuffles, parallelism);
    }

    public void plan(StreamExecutionEnvironment environment) {
        Tally.take(shuffle(scan(environment), shuffles), parallelism, RepartitionJob::fingerprint);
    }

    /** The same, with a function that sees each row's number in the last stage. */
    public void plan(StreamExecutionEnvironment environment, MapFunction<Long, Long> inLastStage) {
        tally(shuffle(scan(environment), shuffles), inLastStage);
    }

    /** The same, with a second reader of the first shuffle. So each row counts twice. */
    public void planWithSharedScan(
            StreamExecutionEnvironment environment, MapFunction<Long, Long> inSecondReader) {
        // Flink writes one result for consumers that have the same partitioning and parallelism.
        DataStream<RowData> shared = scan(environment).rebalance();
        tally(shared, inSecondReader);
        Tally.take(shuffle(relay(shared), shuffles - 1), parallelism, RepartitionJob::fingerprint);
    }

    private DataStream<RowData> scan(StreamExecutionEnvironment environment) {
        return environment
                .fromSource(
                        source(scale, rows, parallelism),
                        WatermarkStrategy.noWatermarks(),
                        TABLE,
                        InternalTypeInfo.<RowData>of(TpchData.rowType(TABLE).getLogicalType()))
                .setParallelism(parallelism);
    }

    private DataStream<RowData> shuffle(DataStream<RowData> input, int times) {
        DataStream<RowData> stream = input;
        for (int shuffle = 0; shuffle < times; shuffle++) {
            stream = relay(repartition(stream, shuffle));
        }
        return stream;
    }

    private DataStream<RowData> relay(DataStream<RowData> stream) {
        return stream.map(row -> row, stream.getType()).setParallelism(parallelism);
    }

    private void tally(DataStream<RowData> stream, MapFunction<Long, Long> hook) {
        var numbers =
                stream.map(RepartitionJob::fingerprint, Types.LONG).setParallelism(parallelism);
        Tally.take(numbers.map(hook).setParallelism(parallelism), parallelism);
    }

    public Tally expected() {
        var scan = TpchData.table(TABLE, scale).share(rows, 0, 1);
        return Tally.of(LongStream.range(0, rows).map(ordinal -> fingerprint(scan.next())));
    }

    private static GeneratedSource<RowData> source(double scale, long rows, int parallelism) {
        return new GeneratedSource<>(
                (index, shares) -> TpchData.table(TABLE, scale).share(rows, index, shares),
                parallelism);
    }

    /** The salt makes each shuffle deal the rows anew. */
    private static DataStream<RowData> repartition(DataStream<RowData> rows, long salt) {
        return rows.partitionCustom(
                (Long key, int consumers) ->
                        Math.floorMod(
                                MathUtils.longToIntWithBitMixing(key + (salt << 56)), consumers),
                RepartitionJob::fingerprint);
    }

    /** Made of the order's key and the part's key. */
    private static long fingerprint(RowData row) {
        return (row.getLong(0) << 24) + row.getLong(1);
    }
}
