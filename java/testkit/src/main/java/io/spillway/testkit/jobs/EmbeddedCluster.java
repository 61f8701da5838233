package io.spillway.testkit.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.Reference;

/**
 * A JobManager and two TaskManagers in this process, which exchange data over Netty on loopback.
 */
public final class EmbeddedCluster implements AutoCloseable {
    private static final int TASK_MANAGERS = 2;

    /**
     * A MiniCluster starves its shuffle by default, so the first four are what a TaskManager of
     * Flink's distribution has.
     */
    private static final Settings BASE =
            Settings.DEFAULTS
                    .with("taskmanager.memory.network.min", "128m")
                    .with("taskmanager.memory.network.max", "128m")
                    .with("taskmanager.memory.managed.size", "512m")
                    .with("taskmanager.network.sort-shuffle.min-buffers", 512)
                    .with("taskmanager.numberOfTaskSlots", 2)
                    .with("rest.bind-address", "localhost")
                    .with("jobmanager.bind-host", "localhost")
                    .with("taskmanager.bind-host", "localhost")
                    .with("taskmanager.host", "localhost")
                    .with("execution.target", EmbeddedExecutor.NAME)
                    .with("execution.runtime-mode", "batch")
                    .with("execution.attached", true)
                    .with("pipeline.object-reuse", true);

    /** Loading this takes longer than all else in a cluster's start, so the clusters share one. */
    private static final RpcSystem RPC = RpcSystem.load();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(RPC::close));
    }

    private final Path directory;
    private final Settings settings;
    private final MetricCollector metrics = new MetricCollector();
    private final MiniCluster flink;
    private int lostTaskManagers;

    private EmbeddedCluster(Settings overrides) throws IOException {
        directory = Files.createTempDirectory("spillway-cluster-");
        settings =
                BASE.with("io.tmp.dirs", directory)
                        .with("web.tmpdir", directory)
                        .with("high-availability.storageDir", directory.resolve("recovery").toUri())
                        .with(overrides);
        Configuration options = settings.with(metrics.register()).toConfiguration();
        flink =
                new MiniCluster(
                        new OwnOptionsPerNode(
                                new MiniClusterConfiguration.Builder()
                                        .setConfiguration(options)
                                        .setNumTaskManagers(TASK_MANAGERS)
                                        .setNumSlotsPerTaskManager(
                                                options.get(TaskManagerOptions.NUM_TASK_SLOTS))
                                        .setHaServices(
                                                MiniCluster.HaServices.WITH_LEADERSHIP_CONTROL)
                                        .withRandomPorts()
                                        .build()),
                        () -> Reference.borrowed(RPC));
    }

    /** Starts a cluster, and waits until both TaskManagers have registered. */
    public static EmbeddedCluster start(Settings settings) throws Exception {
        EmbeddedCluster cluster = new EmbeddedCluster(settings);
        try {
            cluster.flink.start();
            cluster.awaitTaskManagers();
            return cluster;
        } catch (Exception failure) {
            cluster.close();
            throw failure;
        }
    }

    /** Ends the older TaskManager, whose files go with it, and starts another. */
    public void replaceTaskManager() throws Exception {
        flink.terminateTaskManager(lostTaskManagers++).get();
        flink.startTaskManager();
        awaitTaskManagers();
    }

    private void awaitTaskManagers() throws Exception {
        Await.until(
                "both TaskManagers register",
                () ->
                        flink.requestClusterOverview().get().getNumTaskManagersConnected()
                                == TASK_MANAGERS);
    }

    /** An environment whose jobs run here, in batch mode. */
    public StreamExecutionEnvironment environment() {
        return environment(Settings.DEFAULTS);
    }

    public StreamExecutionEnvironment environment(Settings jobSettings) {
        return new StreamExecutionEnvironment(
                executors(), clientOptions(jobSettings), getClass().getClassLoader());
    }

    /** With {@link #clientOptions}, what any kind of environment needs to run its jobs here. */
    public PipelineExecutorServiceLoader executors() {
        return new EmbeddedExecutor(flink);
    }

    public Configuration clientOptions(Settings jobSettings) {
        return settings.with(jobSettings).toConfiguration();
    }

    public AccessExecutionGraph graph(JobID job) {
        return flink.getExecutionGraph(job).join();
    }

    public MetricCollector metrics() {
        return metrics;
    }

    public ClusterFiles files() {
        return new ClusterFiles(directory);
    }

    public MiniCluster flink() {
        return flink;
    }

    @Override
    public void close() throws IOException {
        flink.closeAsync().join();
        metrics.close();
        FileUtils.deleteDirectory(directory.toFile());
    }
}
