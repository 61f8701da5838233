package io.spillway.testkit.jobs;

import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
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
        InternalTypeInfo<RowData> type =
                InternalTypeInfo.of(TpchData.rowType(TABLE).getLogicalType());
        DataStream<RowData> stream =
                environment
                        .fromSource(
                                source(scale, rows, parallelism),
                                WatermarkStrategy.noWatermarks(),
                                TABLE,
                                type)
                        .setParallelism(parallelism);
        for (int shuffle = 0; shuffle < shuffles; shuffle++) {
            stream = repartition(stream, shuffle).map(row -> row, type).setParallelism(parallelism);
        }
        Tally.take(stream, parallelism, RepartitionJob::fingerprint);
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
