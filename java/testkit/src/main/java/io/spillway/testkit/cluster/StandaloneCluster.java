package io.spillway.testkit.cluster;

import com.google.common.base.Preconditions;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Settings;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.NetUtils;

/**
 * A session cluster with the distribution's memory settings. Its TaskManagers share one {@code
 * io.tmp.dirs}, as those on one host do.
 */
public final class StandaloneCluster implements AutoCloseable {
    public static final int SLOTS_PER_TASK_MANAGER = 2;

    private final NetUtils.Port rpcPort = NetUtils.getAvailablePort();
    private final NetUtils.Port restPort = NetUtils.getAvailablePort();
    private final RestApi rest = new RestApi(restPort.getPort());
    private final Map<String, FlinkProcess> taskManagers = new LinkedHashMap<>();
    private final Path directory;
    private final Path temporaryFiles;
    private final Settings wiring;
    private FlinkProcess jobManager;

    /**
     * Starts the JobManager. The nodes' logs stay under {@code parent} after the cluster closes.
     */
    public StandaloneCluster(Path parent, NodeSpec jobManagerSpec) throws IOException {
        this(parent, jobManagerSpec, "jobmanager.sh", List.of());
    }

    /** With {@code standalone-job.sh} and its arguments, this is an application cluster. */
    public StandaloneCluster(
            Path parent, NodeSpec jobManagerSpec, String script, List<String> arguments)
            throws IOException {
        directory =
                Files.createTempDirectory(Files.createDirectories(parent), "cluster-")
                        .toAbsolutePath();
        temporaryFiles = Files.createDirectory(directory.resolve("tmp"));
        wiring =
                Settings.DEFAULTS
                        .with("jobmanager.rpc.port", rpcPort.getPort())
                        .with("rest.address", "localhost")
                        .with("rest.bind-address", "localhost")
                        .with("rest.port", restPort.getPort())
                        .with("taskmanager.numberOfTaskSlots", SLOTS_PER_TASK_MANAGER)
                        .with("io.tmp.dirs", temporaryFiles)
                        .with("web.tmpdir", temporaryFiles)
                        .with("metrics.fetcher.update-interval", "100ms")
                        // Or the REST API shows a job as it was three seconds ago.
                        .with("web.refresh-interval", "100ms")
                        // A TaskManager that is up before its JobManager would wait ten seconds.
                        .with("cluster.registration.error-delay", "500ms");
        jobManager = start(script, arguments, "jobmanager", jobManagerSpec.with(wiring));
    }

    /** Starts a JobManager in place of one that has ended. */
    public void replaceJobManager(NodeSpec spec) throws IOException {
        jobManager = start("jobmanager.sh", List.of(), "next-jobmanager", spec.with(wiring));
    }

    /** Starts a TaskManager, and does not wait for it. */
    public FlinkProcess addTaskManager(NodeSpec spec) throws IOException {
        return addTaskManager(spec, temporaryFiles);
    }

    /** The same with an {@code io.tmp.dirs} of its own, as on another host. */
    public FlinkProcess addTaskManager(NodeSpec spec, Path disk) throws IOException {
        String id = "taskmanager-" + taskManagers.size();
        Settings own = wiring.with("taskmanager.resource-id", id).with("io.tmp.dirs", disk);
        FlinkProcess process = start("taskmanager.sh", List.of(), id, spec.with(own));
        taskManagers.put(id, process);
        return process;
    }

    /** The process that the REST API knows by this id. */
    public FlinkProcess taskManager(String id) {
        return Objects.requireNonNull(taskManagers.get(id), id);
    }

    /** Waits until these TaskManagers, and no others, are registered. */
    public void awaitRegistered(FlinkProcess... expected) throws Exception {
        List<FlinkProcess> wanted = List.of(expected);
        Await.until(
                "the TaskManagers in " + directory + " register",
                () -> {
                    requireAlive(jobManager);
                    for (FlinkProcess taskManager : wanted) {
                        requireAlive(taskManager);
                    }
                    List<String> ids = rest.isUp() ? rest.taskManagers() : List.of();
                    return ids.size() == wanted.size()
                            && ids.stream().map(taskManagers::get).allMatch(wanted::contains);
                });
    }

    /** An environment that submits batch jobs over REST, as {@code flink run} does. */
    public StreamExecutionEnvironment environment(Settings jobSettings) {
        String jars =
                jobJars().stream()
                        .map(jar -> jar.toUri().toString())
                        .collect(Collectors.joining(";"));
        return new StreamExecutionEnvironment(
                wiring.with("execution.target", "remote")
                        .with("execution.attached", true)
                        .with("execution.runtime-mode", "batch")
                        .with("pipeline.object-reuse", true)
                        .with("pipeline.jars", jars)
                        .with(jobSettings)
                        .toConfiguration());
    }

    /** The testkit and its data generator. The plugin is not among them. */
    public static List<Path> jobJars() {
        return Stream.of(StandaloneCluster.class, TpchTable.class, Preconditions.class)
                .map(
                        type ->
                                Path.of(
                                        URI.create(
                                                type.getProtectionDomain()
                                                        .getCodeSource()
                                                        .getLocation()
                                                        .toString())))
                .toList();
    }

    public FlinkProcess jobManager() {
        return jobManager;
    }

    public RestApi rest() {
        return rest;
    }

    public ClusterFiles files() {
        return new ClusterFiles(temporaryFiles);
    }

    @Override
    public void close() throws IOException {
        taskManagers.values().forEach(FlinkProcess::kill);
        jobManager.kill();
        FileUtils.deleteDirectory(temporaryFiles.toFile());
        try {
            rpcPort.close();
            restPort.close();
        } catch (Exception e) {
            throw new IOException("Could not give the ports back", e);
        }
    }

    private FlinkProcess start(String script, List<String> arguments, String name, NodeSpec spec)
            throws IOException {
        // In the foreground the script becomes the JVM, so stopping it needs no search by name.
        return new FlinkProcess(
                script,
                Stream.concat(Stream.of("start-foreground"), arguments.stream()).toList(),
                spec,
                Files.createDirectory(directory.resolve(name)));
    }

    private static void requireAlive(FlinkProcess process) throws IOException {
        if (!process.isAlive()) {
            throw new IOException("A Flink process has ended:\n" + process.log());
        }
    }
}
