package io.spillway.flink.remote;

import io.spillway.CopyAddress;
import io.spillway.RemoteCopies;
import io.spillway.Store;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.util.Preconditions;
import org.jspecify.annotations.Nullable;

/**
 * A TaskManager's way to the remote folder. Its threads start with the first job that has copies.
 */
@Internal
public final class RemoteAccess implements AutoCloseable {
    /** Each stages up to 16 MiB. */
    public static final int MAX_PUTS = 12;

    /** Google's client takes this much heap for each object that is being written. */
    private static final long GCS_HEAP_BYTES = 73L << 20;

    private final Store store;
    private final Configuration configuration;
    private volatile @Nullable RemoteCopies copies;
    private @Nullable Staging staging;
    private boolean isClosed;

    public RemoteAccess(Store store, Configuration configuration) {
        this.store = store;
        this.configuration = configuration;
    }

    public static CopyAddress addressOf(CopiedDescriptor copy) {
        CopiedDescriptor.Terms terms = copy.terms();
        String folder = CopiedDescriptor.folderNameOf(copy.getResultPartitionID());
        return new CopyAddress(
                terms.run.uri(), terms.run.toString(), folder, copy.fileId(), terms.key);
    }

    /** Uploads take a quarter of the heap at most, or else what one of them needs. */
    static int maxPuts(String scheme, long heapBytes) {
        long fitting = scheme.equals("gs") ? heapBytes / 4 / GCS_HEAP_BYTES : MAX_PUTS;
        return (int) Math.max(1, Math.min(MAX_PUTS, fitting));
    }

    /** A cluster has one remote folder, so the first copy tells which client it has. */
    public synchronized RemoteCopies startFor(CopiedDescriptor copy) {
        Preconditions.checkState(!isClosed, "The shuffle environment has been shut down.");
        if (copies == null) {
            String scheme =
                    Objects.requireNonNullElse(copy.terms().run.path().toUri().getScheme(), "file");
            staging = new Staging(configuration, scheme);
            // Now, since the first upload may come only when the disk is full.
            ExecutorService thread = RemoteThreads.atMost(1);
            thread.execute(staging::reserve);
            thread.shutdown();
            copies =
                    new RemoteCopies(
                            store,
                            new FlinkObjects(staging),
                            maxPuts(scheme, Runtime.getRuntime().maxMemory()),
                            configuration.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT));
        }
        return copies;
    }

    public long get(RemoteCopies.Figure figure) {
        RemoteCopies started = copies;
        return started == null ? 0 : started.get(figure);
    }

    @Override
    public synchronized void close() {
        isClosed = true;
        if (copies != null && staging != null) {
            copies.close();
            staging.close();
        }
    }
}
