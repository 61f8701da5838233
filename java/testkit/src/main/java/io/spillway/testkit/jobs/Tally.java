package io.spillway.testkit.jobs;

import java.io.Serializable;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.MathUtils;

/**
 * A job's result in brief: how many records arrived, and a sum of their hashes. It travels in
 * accumulators, where Flink counts only each task's successful attempt.
 */
public record Tally(long count, long hashSum) {
    /** The name of the operator that takes it. */
    public static final String OPERATOR = "tally";

    /** The number by which a record counts. */
    public interface Fingerprint<T> extends ToLongFunction<T>, Serializable {}

    public static void take(DataStream<Long> numbers, int parallelism) {
        take(numbers, parallelism, number -> number);
    }

    /** Ends a stream in a tally. Several in one job add up. */
    public static <T> void take(
            DataStream<T> records, int parallelism, Fingerprint<T> fingerprint) {
        records.filter(new Counting<>(fingerprint))
                .name(OPERATOR)
                .setParallelism(parallelism)
                .sinkTo(new DiscardingSink<>())
                .setParallelism(parallelism);
    }

    public static Tally of(JobExecutionResult result) {
        return new Tally(
                result.<Long>getAccumulatorResult("count"),
                result.<Long>getAccumulatorResult("hashSum"));
    }

    public static Tally of(LongStream fingerprints) {
        var hashes = fingerprints.map(Tally::hash).summaryStatistics();
        return new Tally(hashes.getCount(), hashes.getSum());
    }

    /** What {@link Numbers#upTo} must add up to. */
    public static Tally ofNumbersUpTo(long count) {
        return of(LongStream.range(0, count));
    }

    public Tally times(int copies) {
        return new Tally(count * copies, hashSum * copies);
    }

    private static long hash(long fingerprint) {
        // Unmixed, a wrong record could cancel out another.
        return MathUtils.longToIntWithBitMixing(fingerprint + 1);
    }

    private static final class Counting<T> extends RichFilterFunction<T> {
        private static final long serialVersionUID = 1;

        private final Fingerprint<T> fingerprint;
        private final LongCounter count = new LongCounter();
        private final LongCounter hashSum = new LongCounter();

        Counting(Fingerprint<T> fingerprint) {
            this.fingerprint = fingerprint;
        }

        @Override
        public void open(OpenContext context) {
            getRuntimeContext().addAccumulator("count", count);
            getRuntimeContext().addAccumulator("hashSum", hashSum);
        }

        @Override
        public boolean filter(T record) {
            count.add(1L);
            hashSum.add(hash(fingerprint.applyAsLong(record)));
            return false;
        }
    }
}
