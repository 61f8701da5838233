package io.spillway.flink.produce;

import io.spillway.GrowingFile;
import io.spillway.Partition;
import io.spillway.PartitionOptions;
import io.spillway.SpillwayException;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.observe.Stopwatch;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Parts;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.jspecify.annotations.Nullable;

/**
 * Sends a partition to the remote folder in parts, as it grows. They are read back from its file,
 * or from the write memory once it has none, so one that failed can be sent again.
 */
final class Upload {
    /** A producer that is this many parts ahead waits for the store. They hold a sorted span. */
    private static final int MAX_PARTS_UNDER_WAY = 6;

    private static final int CHUNK_BYTES = 128 << 10;

    /** At a job's end the JobManager deletes the whole run, and the two should not meet. */
    private static final int DELETE_AFTER_SECONDS = 3;

    private final GrowingFile file;
    private final CopiedDescriptor descriptor;
    private final Backend backend;
    private final Stopwatch waits;

    // The task's thread alone uses these.
    private long submittedBytes;
    private boolean hasOverflowed;
    private @Nullable IOException overflowFailure;

    // The monitor guards these, and is never held across a request.
    private final Set<Thread> threads = new HashSet<>();

    /** Where each request that is under way starts in the copy. */
    private final NavigableSet<Long> underWay = new TreeSet<>();

    private long steps;
    private @Nullable IOException failure;
    private boolean isAbandoned;

    /** Makes the partition. */
    Upload(PartitionOptions options, CopiedDescriptor descriptor, Backend backend, Stopwatch waits)
            throws SpillwayException {
        this.descriptor = descriptor;
        this.backend = backend;
        this.waits = waits;
        file =
                new GrowingFile(
                        backend.store, options, descriptor.fileId(), isDurable(), this::overflow);
    }

    Partition partition() {
        return file.partition();
    }

    boolean isDurable() {
        return descriptor.terms().isDurable;
    }

    /** Starts on the spans that are ready. */
    void keepUp() throws IOException {
        for (var span = file.nextSpan(sentBytes());
                span != null;
                span = file.nextSpan(sentBytes())) {
            long sortedFrom = span.isSorted ? span.start : Parts.NOT_SORTED;
            while (submittedBytes < span.end) {
                awaitAtMost(MAX_PARTS_UNDER_WAY - 1);
                // Parts of one size end together.
                long rest = span.end - submittedBytes;
                long bytes = rest / ((rest + Parts.MAX_BYTES - 1) / Parts.MAX_BYTES);
                var part = new Parts.Part(submittedBytes, submittedBytes + bytes, sortedFrom);
                submit(files -> send(files, part));
                submittedBytes = part.end;
            }
        }
    }

    private synchronized long sentBytes() {
        return failure != null ? 0 : underWay.isEmpty() ? submittedBytes : underWay.first();
    }

    private void sendAll() throws IOException {
        keepUp();
        awaitAtMost(0);
        // This tells the library that all is sent.
        keepUp();
    }

    /** The library calls this from inside the writer, for what the disk does not take. */
    private void overflow() {
        backend.metrics.overflowedPartitions.add(hasOverflowed ? 0 : 1);
        hasOverflowed = true;
        try {
            sendAll();
        } catch (IOException refused) {
            overflowFailure = refused;
        }
    }

    /** Why the writer has failed, if the remote folder is the cause. */
    @Nullable IOException overflowFailure() {
        return overflowFailure;
    }

    /** Returns when the copy of the finished partition is whole, if it is to have one. */
    void finish(ResultPartitionBytes sizes) throws IOException {
        sendAll();
        if (submittedBytes > 0 && descriptor.terms().needsSummary) {
            submit(
                    files -> {
                        Summary.write(files, descriptor.folder(), sizes);
                        return true;
                    });
            awaitAtMost(0);
        }
        if (isDurable()) {
            file.markCopied();
            backend.partitions.markCopied(descriptor.getResultPartitionID());
        }
    }

    private boolean send(FileSystem files, Parts.Part part) throws IOException {
        byte[] chunk = new byte[(int) Math.min(part.end - part.start, CHUNK_BYTES)];
        try (var out =
                files.create(part.pathIn(descriptor.folder()), FileSystem.WriteMode.OVERWRITE)) {
            for (long at = part.start; at < part.end; ) {
                int count = file.read(at, chunk, (int) Math.min(chunk.length, part.end - at));
                out.write(chunk, 0, count);
                at += count;
                step();
            }
        }
        backend.metrics.remoteBytesWritten.add(part.end - part.start);
        return true;
    }

    private synchronized void step() throws IOException {
        steps++;
        if (isAbandoned) {
            throw new RemoteFolder.Unrepeatable("its task has ended");
        }
    }

    private void submit(RemoteFolder.Call<Boolean> call) throws IOException {
        long start = submittedBytes;
        synchronized (this) {
            step();
            underWay.add(start);
        }
        try {
            backend.remoteThreads.execute(() -> run(start, call));
        } catch (RejectedExecutionException stopping) {
            end(start, new IOException("the TaskManager is stopping", stopping));
        }
    }

    private void run(long start, RemoteFolder.Call<Boolean> call) {
        IOException thrown = new IOException("a thread of the upload has died");
        try {
            synchronized (this) {
                step();
                threads.add(Thread.currentThread());
            }
            descriptor.folder().call("write", backend.metrics.remoteRetries::increment, call);
            thrown = null;
        } catch (IOException refused) {
            thrown = refused;
        } finally {
            end(start, thrown);
        }
    }

    private void end(long start, @Nullable IOException thrown) {
        boolean cleansUp;
        synchronized (this) {
            threads.remove(Thread.currentThread());
            underWay.remove(start);
            steps++;
            failure = failure == null ? thrown : failure;
            cleansUp = isAbandoned && underWay.isEmpty();
            notifyAll();
        }
        if (cleansUp) {
            deleteCopy();
        }
    }

    private void awaitAtMost(int parts) throws IOException {
        waits.time(() -> awaitWithDeadline(parts));
    }

    private synchronized void awaitWithDeadline(int parts) throws IOException {
        Duration patience = backend.storeTimeout;
        long seenSteps = -1;
        long deadline = 0;
        while (failure == null && !isAbandoned && underWay.size() > parts) {
            // Some file systems send a part only as it is closed, on a link that all tasks share.
            long progress = steps + backend.metrics.remoteBytesWritten.sum();
            if (progress != seenSteps) {
                seenSteps = progress;
                deadline = System.nanoTime() + patience.toNanos();
            }
            long left = deadline - System.nanoTime();
            if (left <= 0) {
                failure =
                        new IOException(
                                Advice.storeIsSilent(descriptor.folder().toString(), patience));
                break;
            }
            try {
                // Progress wakes nobody, and the deadline counts from when it is seen.
                TimeUnit.NANOSECONDS.timedWait(this, Math.min(left, patience.toNanos() / 10));
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
                throw new InterruptedIOException("Interrupted while copying a partition.");
            }
        }
        if (isAbandoned) {
            throw new IOException("The partition was released while it was being copied.");
        }
        if (failure != null) {
            throw new IOException(
                    Advice.cannotCopy(backend.host, String.valueOf(failure.getMessage())), failure);
        }
    }

    /** Waits for nothing. The last request to end has the copy deleted. */
    void abandon() {
        boolean cleansUp;
        synchronized (this) {
            cleansUp = !isAbandoned && underWay.isEmpty() && steps > 0;
            isAbandoned = true;
            threads.forEach(Thread::interrupt);
            notifyAll();
        }
        if (cleansUp) {
            deleteCopy();
        }
    }

    /** The finished partition is released. Only this TaskManager knows whether it overflowed. */
    void release() {
        boolean hasCopy;
        synchronized (this) {
            hasCopy = !isDurable() && steps > 0;
        }
        if (hasCopy) {
            CompletableFuture.delayedExecutor(DELETE_AFTER_SECONDS, TimeUnit.SECONDS, Runnable::run)
                    .execute(this::abandon);
        }
    }

    private void deleteCopy() {
        try {
            backend.remoteThreads.execute(descriptor.folder()::delete);
        } catch (RejectedExecutionException stopping) {
            // The JobManager deletes it too, when it gives this attempt up.
        }
    }
}
