package io.spillway.flink.produce;

import io.spillway.Partition;
import io.spillway.TaskPartitions;
import io.spillway.flink.observe.OutputFigures;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Works an output's figures out when a gauge asks, so that writing pays nothing for them. */
final class PartitionFigures implements OutputFigures {

    /** Null until the output is set up. */
    volatile @Nullable Partition partition;

    private final Supplier<long[]> subpartitionBytes;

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
}
