package io.spillway.testkit.jobs;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** One shuffle of records that no codec shrinks, so that its size on disk is known. */
public record BulkJob(long bytes, int producers, int consumers) {
    private static final int RECORD_BYTES = 4 << 10;

    /** The two functions see each record's number. */
    public void plan(
            StreamExecutionEnvironment environment,
            MapFunction<Long, Long> inProducers,
            MapFunction<Long, Long> inConsumers) {
        var numbers = numbers(environment, inProducers);
        Tally.take(numbers.map(inConsumers, Types.LONG).setParallelism(consumers), consumers);
    }

    /** The records' numbers, as the consumers get them. */
    public DataStream<Long> numbers(
            StreamExecutionEnvironment environment, MapFunction<Long, Long> inProducers) {
        return Numbers.upTo(environment, bytes / RECORD_BYTES, producers)
                .map(inProducers, Types.LONG)
                .setParallelism(producers)
                .map(BulkJob::recordOf, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                .setParallelism(producers)
                .rebalance()
                .map(BulkJob::checkedNumberOf, Types.LONG)
                .setParallelism(consumers);
    }

    public Tally expected() {
        return Tally.ofNumbersUpTo(bytes / RECORD_BYTES);
    }

    private static byte[] recordOf(long number) {
        ByteBuffer record = ByteBuffer.allocate(RECORD_BYTES).putLong(number);
        for (var random = new SplittableRandom(number); record.hasRemaining(); ) {
            record.putLong(random.nextLong());
        }
        return record.array();
    }

    private static long checkedNumberOf(byte[] record) {
        long number = ByteBuffer.wrap(record).getLong();
        if (!Arrays.equals(record, recordOf(number))) {
            throw new IllegalStateException("Record " + number + " has been altered");
        }
        return number;
    }
}
