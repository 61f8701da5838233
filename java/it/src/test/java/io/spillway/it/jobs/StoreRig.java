package io.spillway.it.jobs;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.jobs.Relay.Mode;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.ManyCopiesJob;
import io.spillway.testkit.remote.RemoteStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Gives the tests of one client a store, and a cluster on it that they share. Each test must leave
 * the store empty. After one has failed, the next gets a new store and cluster.
 */
final class StoreRig implements BeforeEachCallback, AfterEachCallback {
    /** Marks the tests that run once with each S3 plugin. */
    static final String EACH_CLIENT = "each-client";

    /** Marks the tests that run on a mounted folder. */
    static final String MOUNTED = "mounted";

    /** The S3 plugin that make has put in place, or else {@code file}. */
    static final String CLIENT = System.getProperty("remote.client", "file");

    static final long MIB = 1 << 20;

    private static final Settings OPTIONS =
            Settings.DEFAULTS
                    // What an outage costs a job must hold with Flink's default timeout.
                    .with("heartbeat.interval", "2s")
                    .with("heartbeat.timeout", "50s")
                    // A task may have 50 outputs.
                    .with("taskmanager.network.sort-shuffle.min-buffers", 16);

    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(StoreRig.class);

    private final List<StandaloneCluster> ownClusters = new ArrayList<>();
    private Shared shared;

    private record Shared(Path scratch, CopyingCluster cluster) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            cluster.close();
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }

    /** A job whose producers have finished, and whose consumers have read nothing. */
    record Held(JobClient job, Turnstile turnstile) {}

    @Override
    public void beforeEach(ExtensionContext context) throws Exception {
        var kept = context.getRoot().getStore(NAMESPACE);
        if (kept.get(CLIENT) == null) {
            Path scratch = Files.createTempDirectory("spillway-rig-");
            String kind = CLIENT.equals("file") ? "file" : "s3";
            kept.put(CLIENT, new Shared(scratch, new CopyingCluster(kind, scratch, OPTIONS)));
        }
        shared = kept.get(CLIENT, Shared.class);
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        boolean isSound = false;
        try {
            if (context.getExecutionException().isEmpty()) {
                if (shared.cluster.relay != null) {
                    relay().turn(Mode.FINE);
                    store().awaitEmpty();
                    // Hadoop's client empties a folder and then marks it, so this may not be the
                    // end.
                    relay().awaitQuiet();
                }
                shared.cluster.awaitNothingLeft();
                isSound = true;
            }
        } finally {
            IOUtils.closeAllQuietly(ownClusters);
            ownClusters.clear();
            if (!isSound) {
                context.getRoot().getStore(NAMESPACE).remove(CLIENT, Shared.class).close();
            }
        }
    }

    RemoteStore store() {
        return shared.cluster.store;
    }

    Relay relay() {
        return requireNonNull(shared.cluster.relay);
    }

    /** A process that copies to the store. */
    NodeSpec node() {
        return shared.cluster.node;
    }

    /** The shared cluster, with both its TaskManagers. */
    CopyingCluster cluster() throws Exception {
        shared.cluster.replenish();
        return shared.cluster;
    }

    /** A JobManager for this test alone. */
    StandaloneCluster startJobManager(NodeSpec spec) throws IOException {
        StandaloneCluster cluster = RealClusters.startJobManager(spec);
        ownClusters.add(cluster);
        return cluster;
    }

    Turnstile turnstile() throws IOException {
        return new Turnstile(shared.scratch);
    }

    Held hold(StandaloneCluster flink, BulkJob bulk, Settings settings) throws Exception {
        Turnstile turnstile = turnstile();
        var environment = flink.environment(settings);
        bulk.plan(environment, Turnstile.NO_HOLD, turnstile.beforeReading());
        return held(environment.executeAsync(), turnstile, bulk.consumers());
    }

    Held hold(StandaloneCluster flink, ManyCopiesJob many) throws Exception {
        Turnstile turnstile = turnstile();
        var environment = flink.environment(Settings.DEFAULTS);
        many.plan(environment, turnstile.beforeReading());
        return held(environment.executeAsync(), turnstile, 1);
    }

    static Held held(JobClient job, Turnstile turnstile, int tasks) throws Exception {
        var end = job.getJobExecutionResult();
        Await.until(tasks + " tasks arrive", () -> turnstile.arrivals() >= tasks || end.isDone());
        assertThat(end).as("the job's end").isNotDone();
        return new Held(job, turnstile);
    }

    /** Runs Spillway's command on the remote folder, as the manual does in a process's folder. */
    String command(FlinkProcess process, String arguments) throws Exception {
        Path home = process.directory();
        String plugins = System.getenv("FLINK_PLUGINS_DIR");
        if (plugins != null && !Files.exists(home.resolve("plugins"))) {
            Files.createSymbolicLink(home.resolve("plugins"), Path.of(plugins));
        }
        return Manual.run(
                "cd \"$FLINK_HOME\"\njava -cp 'lib/*' io.spillway.flink.command.Main " + arguments,
                home);
    }

    String folder() {
        return node().settings().toMap().get("spillway.remote.dir");
    }

    /** The JobManager serves metrics from a cache, which it renews when it is asked. */
    static long settled(StandaloneCluster flink, String gauge) throws Exception {
        List<Long> seen = new ArrayList<>();
        Await.until(
                gauge + " stands still",
                () -> {
                    Thread.sleep(400);
                    flink.rest().spillway(gauge).ifPresent(value -> seen.add(0, value));
                    return seen.size() >= 5 && seen.stream().limit(5).distinct().count() == 1;
                });
        return seen.get(0);
    }

    static void awaitLog(FlinkProcess process, String text) throws Exception {
        Await.until(process.directory() + " logs " + text, () -> process.log().contains(text));
    }

    static void report(String format, Object... figures) {
        System.out.println(CLIENT + ": " + String.format(Locale.ROOT, format, figures));
    }
}
