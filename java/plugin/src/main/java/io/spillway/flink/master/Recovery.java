package io.spillway.flink.master;

import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.shuffle.DefaultPartitionWithMetrics;
import org.apache.flink.runtime.shuffle.DefaultShuffleMetrics;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor.LocalExecutionPartitionConnectionInfo;
import org.apache.flink.runtime.shuffle.PartitionWithMetrics;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the whole copies of partitions that no TaskManager has reported to a new JobMaster. */
final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

    private final Queue<PartitionWithMetrics> found = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Void> reading = new CompletableFuture<>();

    private Recovery() {}

    static CompletableFuture<List<PartitionWithMetrics>> find(
            Map<ResultPartitionID, Run> wanted, Duration patience, Executor threads) {
        Recovery recovery = new Recovery();
        AtomicInteger left = new AtomicInteger(wanted.size());
        wanted.forEach(
                (partition, run) ->
                        threads.execute(
                                () -> {
                                    if (!recovery.reading.isDone()) {
                                        recovery.readSummary(partition, run);
                                    }
                                    if (left.decrementAndGet() == 0) {
                                        recovery.reading.complete(null);
                                    }
                                }));
        recovery.endWhenSilent(patience, wanted.isEmpty() ? 0 : -1);
        return recovery.reading.thenApply(done -> List.copyOf(recovery.found));
    }

    /** A store that is down must not keep a job in recovery for as long as all retries take. */
    private void endWhenSilent(Duration patience, int seen) {
        int now = found.size();
        if (now == seen) {
            reading.complete(null);
        } else if (!reading.isDone()) {
            CompletableFuture.delayedExecutor(patience.toMillis(), TimeUnit.MILLISECONDS)
                    .execute(() -> endWhenSilent(patience, now));
        }
    }

    private void readSummary(ResultPartitionID id, Run run) {
        RemoteFolder folder = CopiedDescriptor.folderOf(run.folder, id);
        try {
            ResultPartitionBytes sizes = folder.retry("reuse", () -> Summary.read(folder));
            var copy =
                    new CopiedDescriptor(
                            CopiedDescriptor.NO_TASK_MANAGER,
                            LocalExecutionPartitionConnectionInfo.INSTANCE,
                            id,
                            sizes.getSubpartitionBytes().length,
                            new CopiedDescriptor.Terms(run.folder, true, true, run.key.load()));
            found.add(new DefaultPartitionWithMetrics(copy, new DefaultShuffleMetrics(sizes)));
        } catch (IOException failure) {
            LOG.info("Spillway {}. Its producer runs again if it is needed.", failure.getMessage());
        }
    }
}
