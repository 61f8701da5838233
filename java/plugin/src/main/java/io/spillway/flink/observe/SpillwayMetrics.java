package io.spillway.flink.observe;

import io.spillway.RemoteCopies.Figure;
import io.spillway.Stats;
import io.spillway.Store;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** A TaskManager's gauges under {@code Status.Shuffle.Spillway}. */
@Internal
public final class SpillwayMetrics {
    public final LongAdder estimatedLz4BytesWritten = new LongAdder();
    public final LongAdder rawBytesDecoded = new LongAdder();
    public final LongAdder checksumFailuresAtGates = new LongAdder();
    public final LongAdder switchesToCopy = new LongAdder();
    public final DiskUsers diskUsers = new DiskUsers();

    private final Store store;
    private final MetricGroup group;

    /** Stands in once the store is closed, since reporters may outlive it. */
    private volatile Stats lastStats;

    private boolean isStoreClosed;

    public SpillwayMetrics(
            Store store, ToLongFunction<Figure> remote, long maxDiskBytes, MetricGroup parent) {
        this.store = store;
        this.group = TaskMetrics.groupIn(parent);
        this.lastStats = store.stats();
        gauge("rawBytesWritten", Stats::rawBytesWritten);
        gauge("storedBytesWritten", Stats::storedBytesWritten);
        gauge("estimatedLz4BytesWritten", stats -> estimatedLz4BytesWritten.sum());
        gauge("storedBytesRead", Stats::storedBytesRead);
        gauge("rawBytesDecoded", stats -> rawBytesDecoded.sum());
        gauge("diskBytesInUse", Stats::diskBytesInUse);
        gauge("diskQuotaBytes", stats -> maxDiskBytes == Long.MAX_VALUE ? 0 : maxDiskBytes);
        Gauge<String> diskByJob = diskUsers::toJson;
        group.gauge("diskByJob", diskByJob);
        gauge("livePartitions", Stats::livePartitions);
        gauge("liveViews", Stats::liveViews);
        gauge("openFiles", Stats::openFiles);
        gauge("undeletedFiles", Stats::undeletedFiles);
        gauge("releasedByScheduler", Stats::releasedByScheduler);
        gauge("releasedByConsumption", Stats::releasedByConsumption);
        gauge("bytesFreedEarly", Stats::bytesFreedEarly);
        gauge(
                "checksumFailures",
                stats -> stats.checksumFailures() + checksumFailuresAtGates.sum());
        gauge("remoteBytesWritten", stats -> remote.applyAsLong(Figure.BYTES_WRITTEN));
        gauge("remoteBytesRead", stats -> remote.applyAsLong(Figure.BYTES_READ));
        gauge("bytesWithoutCopy", stats -> remote.applyAsLong(Figure.UNCOPIED_BYTES));
        gauge("remotePuts", stats -> remote.applyAsLong(Figure.PUTS));
        gauge("remoteGets", stats -> remote.applyAsLong(Figure.GETS));
        gauge("remoteLists", stats -> remote.applyAsLong(Figure.LISTS));
        gauge("remoteDeletes", stats -> remote.applyAsLong(Figure.DELETES));
        gauge("remoteRetries", stats -> remote.applyAsLong(Figure.RETRIES));
        gauge("overflowedPartitions", stats -> remote.applyAsLong(Figure.OVERFLOWED_PARTITIONS));
        gauge("switchesToCopy", stats -> switchesToCopy.sum());
        gauge("writeMemoryBytes", Stats::writeMemoryBytes);
        gauge("readMemoryBytes", Stats::readMemoryBytes);
        gauge("diskWaitMillis", stats -> TimeUnit.NANOSECONDS.toMillis(stats.diskWaitNanos()));
    }

    private void gauge(String name, ToLongFunction<Stats> value) {
        TaskMetrics.gauge(group, name, () -> value.applyAsLong(stats()));
    }

    public Stats stats() {
        try {
            return store.stats();
        } catch (IllegalStateException closed) {
            return lastStats;
        }
    }

    /**
     * Closes the store, and freezes the gauges at their last values. A second call does nothing.
     */
    public synchronized void closeStore() {
        if (isStoreClosed) {
            return;
        }
        isStoreClosed = true;
        store.waitForCleanup();
        lastStats = store.stats();
        store.close();
    }
}
