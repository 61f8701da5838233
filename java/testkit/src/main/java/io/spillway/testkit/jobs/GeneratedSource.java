package io.spillway.testkit.jobs;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.DynamicParallelismInference;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.SupportsBatchSnapshot;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * A batch source in which each subtask makes a fixed share of the records. With Flink's own
 * generators the first subtasks to start take all the splits, and the others produce nothing.
 */
public final class GeneratedSource<T>
        implements Source<T, GeneratedSource.Nothing, GeneratedSource.Nothing>,
                DynamicParallelismInference {
    private static final long serialVersionUID = 1;

    /** Gives the same records whenever it is asked for the same share. */
    public interface Shares<T> extends Serializable {
        Iterator<T> share(int index, int count);
    }

    private final Shares<T> shares;
    private final int usefulParallelism;

    public GeneratedSource(Shares<T> shares, int usefulParallelism) {
        this.shares = shares;
        this.usefulParallelism = usefulParallelism;
    }

    @Override
    public int inferParallelism(Context context) {
        return Math.min(usefulParallelism, context.getParallelismInferenceUpperBound());
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public SourceReader<T, Nothing> createReader(SourceReaderContext context) {
        return new Reader<>(
                shares.share(context.getIndexOfSubtask(), context.currentParallelism()));
    }

    @Override
    public SplitEnumerator<Nothing, Nothing> createEnumerator(
            SplitEnumeratorContext<Nothing> context) {
        return new IdleEnumerator();
    }

    @Override
    public SplitEnumerator<Nothing, Nothing> restoreEnumerator(
            SplitEnumeratorContext<Nothing> context, Nothing state) {
        return new IdleEnumerator();
    }

    @Override
    public SimpleVersionedSerializer<Nothing> getSplitSerializer() {
        return new NothingSerializer();
    }

    @Override
    public SimpleVersionedSerializer<Nothing> getEnumeratorCheckpointSerializer() {
        return new NothingSerializer();
    }

    /** Stands for both the splits and the enumerator's state. */
    public record Nothing() implements SourceSplit {
        @Override
        public String splitId() {
            return "";
        }
    }

    private record Reader<T>(Iterator<T> records) implements SourceReader<T, Nothing> {
        @Override
        public InputStatus pollNext(ReaderOutput<T> output) {
            if (!records.hasNext()) {
                return InputStatus.END_OF_INPUT;
            }
            output.collect(records.next());
            return InputStatus.MORE_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return CompletableFuture.completedFuture(null);
        }

        @Override
        public List<Nothing> snapshotState(long checkpointId) {
            throw new UnsupportedOperationException("This source is for batch jobs");
        }

        @Override
        public void start() {}

        @Override
        public void addSplits(List<Nothing> splits) {}

        @Override
        public void notifyNoMoreSplits() {}

        @Override
        public void close() {}
    }

    private static final class IdleEnumerator
            implements SplitEnumerator<Nothing, Nothing>, SupportsBatchSnapshot {
        @Override
        public Nothing snapshotState(long checkpointId) {
            return new Nothing();
        }

        @Override
        public void start() {}

        @Override
        public void handleSplitRequest(int subtask, @Nullable String host) {}

        @Override
        public void addSplitsBack(List<Nothing> splits, int subtask) {}

        @Override
        public void addReader(int subtask) {}

        @Override
        public void close() {}
    }

    private static final class NothingSerializer implements SimpleVersionedSerializer<Nothing> {
        @Override
        public int getVersion() {
            return 1;
        }

        @Override
        public byte[] serialize(Nothing nothing) {
            return new byte[0];
        }

        @Override
        public Nothing deserialize(int version, byte[] bytes) {
            return new Nothing();
        }
    }
}
