package io.spillway.flink.backend;

import io.spillway.Codec;
import io.spillway.ReleasePolicy;
import io.spillway.Spillway;
import io.spillway.SpillwayException;
import io.spillway.Store;
import io.spillway.StoreOptions;
import io.spillway.flink.config.Settings;
import io.spillway.flink.observe.SpillwayMetrics;
import io.spillway.flink.release.FreedPartitions;
import io.spillway.flink.wire.Greeting;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;
import org.apache.flink.util.ShutdownHookUtil;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The native store of one TaskManager, and all else that its partitions and gates share. */
@Internal
public final class Backend implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger("io.spillway");
    private static final int MAX_FRAME_BYTES = 64 << 10;
    private static final int MAX_IO_THREADS = 16;

    public final Supplier<Greeting> greetings;
    public final Store store;
    public final ReleasePolicy releasePolicy;
    public final int segmentBytes;
    public final String host;
    public final Executor ioExecutor;
    public final OutgoingBuffers outgoingBuffers;
    public final SpillwayMetrics metrics;
    public final FreedPartitions freedPartitions = new FreedPartitions();

    private final Thread shutdownHook;

    public Backend(
            ShuffleEnvironmentContext context,
            NettyShuffleEnvironmentConfiguration flink,
            Settings settings,
            Supplier<Greeting> greetings)
            throws SpillwayException {
        Spillway.setLogHandler(Backend::log);
        this.greetings = greetings;
        releasePolicy = settings.releasePolicy;
        segmentBytes = flink.networkBufferSize();
        host = describeHost(context);
        ioExecutor = context.getIoExecutor();

        // Flink allocates its own read pool on first use, which never comes. Its allowance is ours.
        long readBytes = flink.batchShuffleReadMemoryBytes();
        outgoingBuffers = new OutgoingBuffers(segmentBytes, readBytes / 8);
        int frameBytes = Math.min(segmentBytes, MAX_FRAME_BYTES);
        Path[] directories =
                Arrays.stream(context.getTmpDirPaths()).map(Path::of).toArray(Path[]::new);
        int ioThreads = Math.max(2, Math.max(context.getNumberOfSlots(), directories.length));
        Codec codec = settings.codec(flink);
        store =
                Store.open(
                        new StoreOptions(directories)
                                .codec(codec)
                                .readMode(settings.readMode)
                                .frameBytes(frameBytes)
                                .readMemoryBytes(Math.max(frameBytes, readBytes - readBytes / 8))
                                .maxDiskBytes(settings.maxDiskBytes)
                                .ioThreads(Math.min(ioThreads, MAX_IO_THREADS)));
        metrics = new SpillwayMetrics(store, context.getParentMetricGroup());
        // At SIGTERM, nothing closes a MiniCluster, and a TaskManager first waits for its tasks.
        shutdownHook = ShutdownHookUtil.addShutdownHook(metrics::closeStore, "Spillway", LOG);
        Greeting.environmentStarted();
        LOG.info(
                "Spillway {} started: CPU path {}, codec {}, read mode {}, release policy {}, directories {},"
                        + " disk quota {}, read memory {}, write memory from the network pool (at least {} per output)",
                Spillway.version(),
                Spillway.cpuPath(),
                Settings.nameOf(codec),
                Settings.nameOf(settings.readMode),
                Settings.nameOf(releasePolicy),
                Arrays.toString(directories),
                settings.maxDiskBytes == Long.MAX_VALUE
                        ? "none"
                        : new MemorySize(settings.maxDiskBytes),
                new MemorySize(readBytes),
                new MemorySize((long) flink.sortShuffleMinBuffers() * segmentBytes));
    }

    /** For messages. The address that Flink hands over is the bound one, often the wildcard. */
    private static String describeHost(ShuffleEnvironmentContext context) {
        String host = context.getConfiguration().get(TaskManagerOptions.HOST);
        if (host == null) {
            InetAddress bound = context.getHostAddress();
            host = bound.isAnyLocalAddress() ? localHostName() : bound.getHostAddress();
        }
        return host + " (TaskManager " + context.getTaskExecutorResourceId() + ")";
    }

    private static String localHostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException unnamed) {
            return "a host without a name";
        }
    }

    private static void log(System.Logger.Level level, String message, @Nullable Throwable cause) {
        if (level == System.Logger.Level.ERROR) {
            LOG.error(message, cause);
        } else if (level == System.Logger.Level.WARNING) {
            LOG.warn(message, cause);
        } else {
            LOG.info(message, cause);
        }
    }

    @Override
    public void close() {
        Greeting.environmentClosed();
        metrics.closeStore();
        ShutdownHookUtil.removeShutdownHook(shutdownHook, "Spillway", LOG);
    }
}
