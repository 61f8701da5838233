package io.spillway.testkit.jobs;

import java.util.List;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.ListAccumulator;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** A small result in full, as text. Unlike Flink's collecting sink, this adds no exchange. */
public final class Rows {
    private static final String ACCUMULATOR = "rows";

    private Rows() {}

    /** Ends a stream by keeping its records. */
    public static <T> void keep(DataStream<T> records) {
        records.filter(new Keeping<>()).name("keep rows").sinkTo(new DiscardingSink<>());
    }

    /** The records that a job kept, sorted. */
    public static List<String> of(JobExecutionResult result) {
        return result.<List<String>>getAccumulatorResult(ACCUMULATOR).stream().sorted().toList();
    }

    private static final class Keeping<T> extends RichFilterFunction<T> {
        private static final long serialVersionUID = 1;

        private final ListAccumulator<String> rows = new ListAccumulator<>();

        @Override
        public void open(OpenContext context) {
            getRuntimeContext().addAccumulator(ACCUMULATOR, rows);
        }

        @Override
        public boolean filter(T record) {
            rows.add(record.toString());
            return false;
        }
    }
}
