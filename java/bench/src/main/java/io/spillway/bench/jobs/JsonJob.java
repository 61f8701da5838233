package io.spillway.bench.jobs;

import io.spillway.bench.spi.Tables;
import io.spillway.testkit.jobs.GeneratedSource;
import io.spillway.testkit.jobs.Tally;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;

/**
 * A job that scans lines of JSON from memory, deals them out to its consumers, and takes a {@link
 * Tally}. The lines are those of the kind {@code json}. It runs on embedded clusters only, because
 * its tasks find the lines in this process.
 *
 * @param lines how many to send; the scan starts over if the data set has fewer
 */
record JsonJob(long lines, int parallelism) {
    private static final RowType ROW_TYPE = RowType.of(VarCharType.STRING_TYPE);

    private static volatile List<String> strings = List.of();
    private static volatile List<RowData> rows = List.of();

    /** A job that sends about so many bytes of JSON. */
    static JsonJob ofBytes(long bytes, int parallelism) throws IOException {
        if (rows.isEmpty()) {
            RowDataSerializer serializer = new RowDataSerializer(ROW_TYPE);
            strings = Tables.jsonLines();
            rows =
                    strings.stream()
                            .map(line -> GenericRowData.of(StringData.fromString(line)))
                            .<RowData>map(row -> serializer.toBinaryRow(row).copy())
                            .toList();
        }
        long allBytes = rows.stream().mapToLong(row -> row.getBinary(0).length).sum();
        return new JsonJob(bytes * rows.size() / allBytes, parallelism);
    }

    /** As a SQL job exchanges them: binary rows of one {@code STRING} column. */
    void planRows(StreamExecutionEnvironment environment) {
        plan(environment, InternalTypeInfo.of(ROW_TYPE), JsonJob::row);
    }

    Tally expectedOfRows() {
        return Tally.of(LongStream.range(0, lines).map(line -> fingerprint(row(line))));
    }

    /** As a DataStream job exchanges them. Flink serializes a string one character at a time. */
    void planStrings(StreamExecutionEnvironment environment) {
        plan(environment, Types.STRING, JsonJob::string);
    }

    Tally expectedOfStrings() {
        return Tally.of(LongStream.range(0, lines).map(line -> fingerprint(string(line))));
    }

    private interface Lines<T> extends LongFunction<T>, Serializable {}

    private <T> void plan(
            StreamExecutionEnvironment environment, TypeInformation<T> type, Lines<T> line) {
        long count = lines;
        GeneratedSource<T> source =
                new GeneratedSource<>(
                        (index, shares) ->
                                LongStream.range(
                                                count * index / shares,
                                                count * (index + 1) / shares)
                                        .mapToObj(line)
                                        .iterator(),
                        parallelism);
        Tally.take(
                environment
                        .fromSource(source, WatermarkStrategy.noWatermarks(), "json", type)
                        .setParallelism(parallelism)
                        .rebalance(),
                parallelism,
                JsonJob::fingerprint);
    }

    private static RowData row(long line) {
        return rows.get((int) (line % rows.size()));
    }

    private static String string(long line) {
        return strings.get((int) (line % strings.size()));
    }

    /** Covers every byte, as a consumer that parses the line would read them all. */
    private static long fingerprint(Object line) {
        return line.hashCode();
    }
}
