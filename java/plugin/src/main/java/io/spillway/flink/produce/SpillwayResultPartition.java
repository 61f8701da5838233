package io.spillway.flink.produce;

import io.spillway.Partition;
import io.spillway.PartitionOptions;
import io.spillway.PartitionState;
import io.spillway.ReleasePolicy;
import io.spillway.RemotePolicy;
import io.spillway.SpillwayException;
import io.spillway.TaskPartitions;
import io.spillway.Upload;
import io.spillway.Writer;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.backend.TaskContext;
import io.spillway.flink.config.BadJobOptionException;
import io.spillway.flink.config.Options;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.observe.OutputFigures;
import io.spillway.flink.release.SelfRelease;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.RemoteAccess;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.RejectedExecutionException;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.deployment.ResultPartitionDeploymentDescriptor;
import org.apache.flink.runtime.event.AbstractEvent;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.api.EndOfData;
import org.apache.flink.runtime.io.network.api.EndOfPartitionEvent;
import org.apache.flink.runtime.io.network.api.StopMode;
import org.apache.flink.runtime.io.network.api.serialization.EventSerializer;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.util.AbstractID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A blocking result partition whose data lives in the native store. */
@Internal
public final class SpillwayResultPartition extends StreamingPartition {
    private static final Logger RELEASES = LoggerFactory.getLogger(SpillwayResultPartition.class);

    private final TaskContext task;
    private final PartitionFigures figures = new PartitionFigures(this::subpartitionBytes);
    private final boolean mayReleaseItself;
    private final @Nullable CopiedDescriptor copy;
    private volatile @Nullable Upload upload;

    /** Guards the three fields below. It is never held across a callback or a disk write. */
    private final Object lock = new Object();

    private @Nullable Partition partition;
    private @Nullable NetworkWriteMemory memory;
    private boolean isWriterClosed;

    // The task's thread alone uses these.
    private @Nullable Writer writer;
    private long[] unreportedBytes;
    private long unreportedBroadcastBytes;
    private long bytesInOpenBuffer;
    private boolean hasSentEndOfData;

    public SpillwayResultPartition(
            String taskName,
            int index,
            ResultPartitionDeploymentDescriptor descriptor,
            NettyShuffleEnvironment netty,
            Backend backend,
            StreamServer server,
            TaskContext task) {
        super(
                taskName,
                index,
                descriptor.getShuffleDescriptor().getResultPartitionID(),
                descriptor.getPartitionType(),
                descriptor.getNumberOfSubpartitions(),
                descriptor.getMaxParallelism(),
                netty,
                backend,
                server);
        isNumberOfPartitionConsumerUndefined(descriptor.isNumberOfPartitionConsumerUndefined());
        this.unreportedBytes = new long[numSubpartitions];
        this.task = task;
        this.mayReleaseItself = SelfRelease.covers(descriptor);
        ShuffleDescriptor where = descriptor.getShuffleDescriptor();
        this.copy = where instanceof CopiedDescriptor ? (CopiedDescriptor) where : null;
        task.reruns.learnFrom(where);
    }

    private boolean isDurable() {
        return copy != null && copy.terms().isDurable;
    }

    /** {@code remoteDir} is the one in this TaskManager's own options. */
    public void warnOfIgnoredOptions(Optional<RemoteFolder> remoteDir) {
        ReleasePolicy policy = task.settings().releasePolicy;
        if (policy != ReleasePolicy.SCHEDULER && !isDurable() && !task.reruns.areSafe()) {
            task.warn(Advice.keepsData(policy));
        }
        boolean expectsCopy =
                remoteDir.isPresent()
                        && task.settings().wantsCopies
                        && partitionType == ResultPartitionType.BLOCKING;
        if (copy == null) {
            if (expectsCopy) {
                task.warn(Advice.jobManagersCounts(Options.REMOTE_DIR));
            }
        } else if (remoteDir.isPresent() && !copy.folder().isIn(remoteDir.get())) {
            task.warn(Advice.jobManagersCounts(Options.REMOTE_DIR));
        } else if (!task.settings().wantsCopies) {
            task.warn(Advice.jobManagersCounts(Options.REMOTE_ENABLED));
        } else if (task.wantsOtherThan(
                isDurable() ? RemotePolicy.DURABLE : RemotePolicy.OVERFLOW)) {
            task.warn(Advice.jobManagersCounts(Options.REMOTE_POLICY));
        }
    }

    public OutputFigures figures() {
        return figures;
    }

    /** For a gauge, which can bear a figure that is a little off. */
    private long[] subpartitionBytes() {
        long[] bytes = resultPartitionBytes.createSnapshot().getSubpartitionBytes();
        long[] unreported = unreportedBytes;
        for (int subpartition = 0; subpartition < unreported.length; subpartition++) {
            bytes[subpartition] += unreported[subpartition] + unreportedBroadcastBytes;
        }
        return bytes;
    }

    @Override
    protected void setupInternal() throws IOException {
        if (copy != null && task.settings().refusesCopies) {
            throw new BadJobOptionException(Advice.cannotRefuseCopies());
        }
        // With a copy, a late reader costs no rerun.
        ReleasePolicy policy =
                mayReleaseItself && (isDurable() || task.reruns.areSafe())
                        ? task.settings().releasePolicy
                        : ReleasePolicy.SCHEDULER;
        NetworkWriteMemory pages = new NetworkWriteMemory(bufferPool, backend.segmentBytes);
        PartitionOptions options =
                new PartitionOptions(numSubpartitions)
                        .selfDelimiting(true)
                        .releasePolicy(policy)
                        .onConsumed(this::onConsumed)
                        .writeMemory(pages);
        task.describe(options);
        AbstractID result = partitionId.getPartitionId().getIntermediateDataSetID();
        TaskPartitions.setResult(options, result.getLowerPart() ^ result.getUpperPart());
        // Outside the lock, since the first one may try out the file system.
        Upload copying = copy == null ? null : startUpload(copy, options);
        Partition created =
                copying == null ? backend.store.createPartition(options) : copying.partition();
        synchronized (lock) {
            if (isReleased() || isWriterClosed) {
                created.close();
                throw new IOException(this + " was released before it was set up.");
            }
            partition = created;
            memory = pages;
            figures.partition = created;
            figures.releasesItself = policy != ReleasePolicy.SCHEDULER;
            backend.metrics.diskUsers.add(task.origin(), figures);
            backend.partitions.add(partitionId, created, figures.releasesItself);
            upload = copying;
        }
        writer = created.writer();
        pages.reserve();
    }

    private Upload startUpload(CopiedDescriptor where, PartitionOptions options)
            throws IOException {
        return new Upload(
                backend.remote.startFor(where),
                options,
                RemoteAccess.addressOf(where),
                isDurable(),
                () -> backend.partitions.markCopied(partitionId));
    }

    @Override
    public void emitRecord(ByteBuffer record, int subpartition) throws IOException {
        int length = record.remaining();
        write(Objects.checkIndex(subpartition, numSubpartitions), record);
        unreportedBytes[subpartition] += length;
        countOutput(length);
    }

    @Override
    public void broadcastRecord(ByteBuffer record) throws IOException {
        int length = record.remaining();
        write(Writer.BROADCAST, record);
        unreportedBroadcastBytes += length;
        countOutput((long) length * numSubpartitions);
    }

    private void write(int target, ByteBuffer record) throws IOException {
        try {
            writer().write(target, record);
        } catch (SpillwayException failure) {
            throw explained(failure);
        }
    }

    private void countOutput(long bytes) {
        bytesInOpenBuffer += bytes;
        if (bytesInOpenBuffer >= backend.segmentBytes) {
            countFullBuffers();
        }
    }

    /** Counts as many buffers as the bytes would fill on Flink's own shuffle. */
    private void countFullBuffers() {
        long buffers = bytesInOpenBuffer / backend.segmentBytes;
        numBuffersOut.inc(buffers);
        numBytesOut.inc(buffers * backend.segmentBytes);
        bytesInOpenBuffer %= backend.segmentBytes;
    }

    @Override
    public void broadcastEvent(AbstractEvent event, boolean isPriorityEvent) throws IOException {
        ByteBuffer serialized = EventSerializer.toSerializedEvent(event);
        byte[] stored = new byte[serialized.remaining()];
        serialized.get(stored);
        try {
            writer().writeEvent(stored);
        } catch (SpillwayException failure) {
            throw explained(failure);
        }
        long length = stored.length;
        resultPartitionBytes.incAll(length + unreportedBroadcastBytes);
        unreportedBroadcastBytes = 0;
        numBytesOut.inc(length * numSubpartitions + bytesInOpenBuffer);
        numBuffersOut.inc(numSubpartitions + (bytesInOpenBuffer > 0 ? 1L : 0L));
        bytesInOpenBuffer = 0;
        // An event ends a region, which is when Flink's own shuffle reports bytes too.
        for (int subpartition = 0; subpartition < numSubpartitions; subpartition++) {
            resultPartitionBytes.inc(subpartition, unreportedBytes[subpartition]);
            unreportedBytes[subpartition] = 0;
        }
    }

    @Override
    public void notifyEndOfData(StopMode mode) throws IOException {
        if (!hasSentEndOfData) {
            broadcastEvent(new EndOfData(mode), false);
            hasSentEndOfData = true;
        }
    }

    @Override
    public void finish() throws IOException {
        broadcastEvent(EndOfPartitionEvent.INSTANCE, false);
        try {
            writer().finish();
        } catch (SpillwayException failure) {
            throw explained(failure);
        }
        backend.metrics.estimatedLz4BytesWritten.add(figures.estimatedLz4Bytes());
        Upload copying = upload;
        if (copying != null) {
            // Other tasks can use the write memory while this one waits.
            releaseWriteMemory();
            boolean needsSummary = copy != null && copy.terms().needsSummary;
            copying.complete(
                    needsSummary ? Summary.of(resultPartitionBytes.createSnapshot()) : null);
        }
        super.finish();
        writer = null;
        unreportedBytes = new long[0];
        closeWriter();
    }

    private void releaseWriteMemory() {
        NetworkWriteMemory pages;
        synchronized (lock) {
            pages = memory;
        }
        if (pages != null) {
            pages.close();
        }
    }

    /** A task may fail after this output has finished, and the scheduler then releases nothing. */
    @Override
    public void fail(@Nullable Throwable cause) {
        abandonCopy();
        super.fail(cause);
    }

    private void abandonCopy() {
        Upload copying = upload;
        if (copying != null) {
            copying.abandon();
        }
    }

    private Writer writer() {
        Writer current = writer;
        if (current == null) {
            checkInProduceState();
            throw new IllegalStateException(this + " has not been set up.");
        }
        return current;
    }

    private IOException explained(SpillwayException failure) {
        Partition current = partition();
        if (failure instanceof SpillwayException.DiskFull && current != null) {
            long refusedBytes = TaskPartitions.sizes(current).refusedBytes();
            return backend.shortages.explain(
                    (SpillwayException.DiskFull) failure, task, refusedBytes);
        }
        return failure;
    }

    @Override
    public void close() {
        if (!isFinished()) {
            abandonCopy();
        }
        try {
            closeWriter();
            figures.addTo(task.record());
        } finally {
            super.close();
        }
    }

    /** The buffers go back only after the writer has let go, so never from under a write. */
    private void closeWriter() {
        Partition current;
        NetworkWriteMemory pages;
        synchronized (lock) {
            current = partition;
            pages = memory;
            if (current == null || pages == null) {
                isWriterClosed = true;
                return;
            }
        }
        current.writer().close();
        pages.close();
        synchronized (lock) {
            isWriterClosed = true;
        }
        if (isReleased() || !isFinished()) {
            forget();
            current.close();
        }
    }

    /** Runs under the manager's monitor, which every task of this TaskManager needs. */
    @Override
    protected void releaseInternal() {
        Partition current;
        boolean closesAtOnce;
        synchronized (lock) {
            current = partition;
            closesAtOnce = isWriterClosed;
        }
        if (current == null) {
            return;
        }
        if (!isFinished()) {
            abandonCopy();
        }
        Throwable cause = getFailureCause();
        current.release(cause == null ? "the scheduler released it" : cause.toString());
        boolean wasConsumed = state() == PartitionState.CONSUMED;
        RELEASES.debug(
                "Released {} of {} by {}",
                partitionId,
                getOwningTaskName(),
                wasConsumed ? "consumption" : "scheduler");
        forget();
        // Closing waits for a running write, so that is left to the task if it may be in one.
        if (closesAtOnce) {
            current.close();
        }
    }

    private void forget() {
        backend.partitions.remove(partitionId);
        backend.metrics.diskUsers.remove(task.origin(), figures);
    }

    /** The store's callback. It comes on a thread that may hold a channel's or a gate's lock. */
    private void onConsumed() {
        try {
            backend.ioExecutor.execute(() -> partitionManager.releasePartition(partitionId, null));
        } catch (RejectedExecutionException shuttingDown) {
            RELEASES.debug("{} leaves its manager when that shuts down.", this, shuttingDown);
        }
    }

    private @Nullable Partition partition() {
        synchronized (lock) {
            return partition;
        }
    }

    private PartitionState state() {
        Partition current = partition();
        try {
            return current == null ? PartitionState.WRITING : current.state();
        } catch (IllegalStateException closed) {
            return PartitionState.RELEASED;
        }
    }
}
