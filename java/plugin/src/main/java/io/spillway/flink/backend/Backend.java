package io.spillway.flink.backend;

import io.spillway.Codec;
import io.spillway.Spillway;
import io.spillway.SpillwayException;
import io.spillway.Store;
import io.spillway.StoreOptions;
import io.spillway.StreamSender;
import io.spillway.flink.config.JobSettings;
import io.spillway.flink.config.Settings;
import io.spillway.flink.observe.SpillwayMetrics;
import io.spillway.flink.observe.Warnings;
import io.spillway.flink.remote.RemoteAccess;
import io.spillway.flink.wire.Protocol;
import io.spillway.flink.wire.StreamMessage;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.Executor;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionType;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;
import org.apache.flink.util.ShutdownHookUtil;
import org.apache.flink.util.concurrent.ScheduledExecutor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The native store of one TaskManager, and all else that its partitions and gates share. */
@Internal
public final class Backend implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger("io.spillway");
    private static final int MAX_FRAME_BYTES = 64 << 10;
    private static final int MAX_IO_THREADS = 16;

    public final StreamMessage greeting;
    public final ResourceID taskManager;
    public final Store store;
    public final int segmentBytes;
    public final String host;
    public final Executor ioExecutor;
    public final StreamBuffers buffers;
    public final SpillwayMetrics metrics;
    public final LivePartitions partitions = new LivePartitions();
    public final ScheduledExecutor timers;

    /** How long a host may be silent before it counts as lost. */
    public final Duration hostTimeout;

    public final RemoteAccess remote;
    public final Shortages shortages;

    final Settings settings;
    final JobSettings jobDefaults;
    final Warnings warnings = new Warnings();

    /** With hybrid shuffle configured, Flink reads even blocking results through its own tiers. */
    private final boolean isTiered;

    private final Thread shutdownHook;

    public Backend(
            ShuffleEnvironmentContext context,
            NettyShuffleEnvironmentConfiguration flink,
            Settings settings)
            throws SpillwayException {
        Spillway.setLogHandler(Backend::log);
        this.settings = settings;
        jobDefaults = new JobSettings(settings, new Configuration());
        segmentBytes = flink.networkBufferSize();
        host = describeHost(context);
        taskManager = context.getTaskExecutorResourceId();
        greeting = StreamMessage.greeting(host);
        ioExecutor = context.getIoExecutor();
        timers = context.getScheduledExecutor();
        hostTimeout = context.getConfiguration().get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT);
        isTiered = flink.getTieredStorageConfiguration() != null;

        // Flink allocates its own read pool on first use, which never comes. Its allowance is ours.
        long readBytes = flink.batchShuffleReadMemoryBytes();
        buffers = new StreamBuffers(segmentBytes, readBytes / 8);
        int frameBytes = Math.min(segmentBytes - StreamSender.OVERHEAD_BYTES, MAX_FRAME_BYTES);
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
        remote = new RemoteAccess(store, context.getConfiguration());
        metrics =
                new SpillwayMetrics(
                        store, remote::get, settings.maxDiskBytes, context.getParentMetricGroup());
        shortages = new Shortages(host, settings.maxDiskBytes, metrics.diskUsers);
        // At SIGTERM, nothing closes a MiniCluster, and a TaskManager first waits for its tasks.
        shutdownHook = ShutdownHookUtil.addShutdownHook(metrics::closeStore, "Spillway", LOG);
        if (isTiered) {
            LOG.warn(
                    "execution.batch-shuffle-mode is hybrid on this TaskManager, so no exchange goes through Spillway.");
        } else {
            Protocol.environmentStarted();
        }
        LOG.info(
                "Spillway {} started: CPU path {}, codec {}, read mode {}, release policy {}, directories {},"
                        + " disk quota {}, read memory {}, write memory from the network pool (at least {} per output)",
                Spillway.build(),
                Spillway.cpuPath(),
                Settings.nameOf(codec),
                Settings.nameOf(settings.readMode),
                Settings.nameOf(settings.releasePolicy),
                Arrays.toString(directories),
                settings.maxDiskBytes == Long.MAX_VALUE
                        ? "none"
                        : new MemorySize(settings.maxDiskBytes),
                new MemorySize(readBytes),
                new MemorySize((long) flink.sortShuffleMinBuffers() * segmentBytes));
    }

    /** Whether exchanges of this type go through Spillway. */
    public boolean takes(ResultPartitionType type) {
        return type.isBlockingOrBlockingPersistentResultPartition() && !isTiered;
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
        if (!isTiered) {
            Protocol.environmentClosed();
        }
        remote.close();
        metrics.closeStore();
        ShutdownHookUtil.removeShutdownHook(shutdownHook, "Spillway", LOG);
    }
}
