package io.spillway.flink.produce;

import io.spillway.Partition;
import io.spillway.TaskPartitions;
import io.spillway.flink.observe.JobFigure;
import io.spillway.flink.observe.OutputFigures;
import io.spillway.flink.observe.TaskRecord;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Works an output's figures out when a gauge asks, so that writing pays nothing for them. */
final class PartitionFigures implements OutputFigures {

    /** Null until the output is set up. */
    volatile @Nullable Partition partition;

    volatile boolean releasesItself;

    private final Supplier<long[]> subpartitionBytes;
    private final AtomicBoolean isRecorded = new AtomicBoolean();

    PartitionFigures(Supplier<long[]> subpartitionBytes) {
        this.subpartitionBytes = subpartitionBytes;
    }

    @Override
    public long rawBytes() {
        return size(TaskPartitions.Sizes::rawBytes);
    }

    @Override
    public long storedBytes() {
        return size(TaskPartitions.Sizes::storedBytes);
    }

    @Override
    public long estimatedLz4Bytes() {
        return size(TaskPartitions.Sizes::lz4Bytes);
    }

    @Override
    public long diskBytesInUse() {
        return size(TaskPartitions.Sizes::diskBytes);
    }

    private long size(ToLongFunction<TaskPartitions.Sizes> which) {
        Partition current = partition;
        return current == null ? 0 : which.applyAsLong(TaskPartitions.sizes(current));
    }

    @Override
    public double skew() {
        LongSummaryStatistics bytes = Arrays.stream(subpartitionBytes.get()).summaryStatistics();
        return bytes.getSum() == 0 ? 1 : bytes.getMax() / bytes.getAverage();
    }

    @Override
    public long copyWaitNanos() {
        return size(TaskPartitions.Sizes::copyWaitNanos);
    }

    /** A second call does nothing. */
    void addTo(TaskRecord record) {
        Partition current = partition;
        if (current != null && !isRecorded.getAndSet(true)) {
            TaskPartitions.Sizes sizes = TaskPartitions.sizes(current);
            record.add(JobFigure.SHUFFLED, sizes.rawBytes());
            record.add(JobFigure.STORED, sizes.storedBytes());
            record.add(JobFigure.SAVED, sizes.lz4Bytes() - sizes.storedBytes());
            record.add(JobFigure.AWAITING_READERS, releasesItself ? sizes.diskBytes() : 0);
            record.add(JobFigure.COPIED, sizes.copiedBytes());
            record.add(JobFigure.REQUESTS, sizes.requests());
        }
    }
}
