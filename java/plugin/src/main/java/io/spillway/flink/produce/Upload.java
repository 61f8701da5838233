package io.spillway.flink.produce;

import io.spillway.GrowingFile;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Parts;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;
import org.jspecify.annotations.Nullable;

/**
 * Copies a partition's file to the remote folder, part by part, as it grows. The parts are read
 * back from the page cache, so none is held in memory, and one that failed can be sent again.
 */
final class Upload {
    /** A producer that is this many parts ahead waits for the store. */
    private static final int MAX_PARTS_UNDER_WAY = 4;

    private static final int CHUNK_BYTES = 128 << 10;

    private final GrowingFile file;
    private final CopiedDescriptor descriptor;
    private final Backend backend;

    /** The task's thread alone uses this. */
    private long submittedBytes;

    // The monitor guards these, and is never held across a request.
    private final Set<Thread> threads = new HashSet<>();
    private int underWay;
    private long steps;
    private @Nullable IOException failure;
    private boolean isAbandoned;

    Upload(GrowingFile file, CopiedDescriptor descriptor, Backend backend) {
        this.file = file;
        this.descriptor = descriptor;
        this.backend = backend;
    }

    /** Starts on the parts that are complete. */
    void keepUp() throws IOException {
        for (long bytes = file.bytes(); bytes - submittedBytes >= Parts.BYTES; ) {
            submitPart(Parts.BYTES);
        }
    }

    /** Returns when the copy of the finished file is whole. */
    void finish(ResultPartitionBytes sizes) throws IOException {
        keepUp();
        if (file.bytes() > submittedBytes) {
            submitPart((int) (file.bytes() - submittedBytes));
        }
        if (descriptor.needsSummary()) {
            awaitAtMost(0);
            submit(
                    files -> {
                        Summary.write(files, descriptor.folder(), sizes);
                        return true;
                    });
        }
        awaitAtMost(0);
    }

    private void submitPart(int bytes) throws IOException {
        awaitAtMost(MAX_PARTS_UNDER_WAY - 1);
        long start = submittedBytes;
        submittedBytes += bytes;
        submit(files -> copyPart(files, start, bytes));
    }

    private boolean copyPart(FileSystem files, long start, int bytes) throws IOException {
        byte[] chunk = new byte[Math.min(bytes, CHUNK_BYTES)];
        var path = Parts.pathOf(descriptor.folder(), start / Parts.BYTES);
        try (FSDataOutputStream out = files.create(path, FileSystem.WriteMode.OVERWRITE)) {
            for (int done = 0; done < bytes; ) {
                int count = file.read(start + done, chunk, Math.min(chunk.length, bytes - done));
                out.write(chunk, 0, count);
                done += count;
                step();
            }
        }
        backend.metrics.remoteBytesWritten.add(bytes);
        return true;
    }

    private synchronized void step() throws IOException {
        steps++;
        if (isAbandoned) {
            throw new RemoteFolder.Unrepeatable("its task has ended");
        }
    }

    private void submit(RemoteFolder.Call<Boolean> call) throws IOException {
        synchronized (this) {
            step();
            underWay++;
        }
        try {
            backend.remoteThreads.execute(() -> run(call));
        } catch (RejectedExecutionException stopping) {
            end(new IOException("the TaskManager is stopping", stopping));
        }
    }

    private void run(RemoteFolder.Call<Boolean> call) {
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
            end(thrown);
        }
    }

    private void end(@Nullable IOException thrown) {
        boolean cleansUp;
        synchronized (this) {
            threads.remove(Thread.currentThread());
            underWay--;
            steps++;
            failure = failure == null ? thrown : failure;
            cleansUp = isAbandoned && underWay == 0;
            notifyAll();
        }
        if (cleansUp) {
            deleteCopy();
        }
    }

    /** A file system may retry for many minutes on its own, so this has its own deadline. */
    private synchronized void awaitAtMost(int parts) throws IOException {
        Duration patience = backend.hostTimeout.multipliedBy(2);
        long seenSteps = -1;
        long deadline = 0;
        while (failure == null && !isAbandoned && underWay > parts) {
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
            cleansUp = !isAbandoned && underWay == 0 && steps > 0;
            isAbandoned = true;
            threads.forEach(Thread::interrupt);
            notifyAll();
        }
        if (cleansUp) {
            deleteCopy();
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
