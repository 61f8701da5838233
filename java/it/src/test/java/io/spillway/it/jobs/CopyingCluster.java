package io.spillway.it.jobs;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.remote.RemoteStore;
import io.spillway.testkit.remote.S3Store;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** A JobManager, two TaskManagers that each have a disk of their own, and a remote store. */
final class CopyingCluster implements AutoCloseable {
    /** How long a frozen host is waited for. A silent store gets twice that. */
    static final Duration HOST_TIMEOUT = Duration.ofSeconds(15);

    private static final Pattern SWITCH =
            Pattern.compile("#0 \\((\\w+)\\) reads \\d+ inputs from their copies(.*)");
    private static final Settings OPTIONS =
            Settings.DEFAULTS
                    .with("heartbeat.interval", "1s")
                    .with("heartbeat.timeout", HOST_TIMEOUT.toSeconds() + "s")
                    // Compressed, a small input would be under way as a whole before a fault.
                    .with("spillway.codec", "none");

    final RemoteStore store;
    final StandaloneCluster flink;
    final NodeSpec node;

    /** What an S3 store is reached through. */
    final @Nullable Relay relay;

    private final Path scratch;
    private final List<Host> hosts = new ArrayList<>();

    record Switch(String task, String reason) {}

    record Host(FlinkProcess process, ClusterFiles disk) {
        long storedBytes() {
            return disk.ofSpillway().stream().mapToLong(File::length).sum();
        }

        /** SIGKILL, and the disk is wiped. */
        void destroy() throws IOException {
            process.kill();
            FileUtils.deleteDirectory(disk.directory().toFile());
        }
    }

    CopyingCluster(String kind, Path scratch) throws Exception {
        this(kind, scratch, Settings.DEFAULTS);
    }

    CopyingCluster(String kind, Path scratch, Settings more) throws Exception {
        this.scratch = scratch;
        store = RemoteStore.start(kind, Files.createTempDirectory(scratch, "store-"));
        Settings remote = store.settings();
        if (store instanceof S3Store s3) {
            relay = new Relay(s3.port());
            remote = s3.settingsThrough(relay.port());
        } else {
            relay = null;
        }
        node = NodeSpec.spillway().with(OPTIONS).with(remote).with(more);
        flink = RealClusters.startJobManager(node);
    }

    /** The older first. */
    List<Host> hosts() {
        return List.copyOf(hosts);
    }

    /** Starts a TaskManager for each that is missing, and waits until two are registered. */
    void replenish() throws Exception {
        hosts.removeIf(host -> !host.process().isAlive());
        while (hosts.size() < 2) {
            Path disk = Files.createTempDirectory(scratch, "disk-");
            hosts.add(new Host(flink.addTaskManager(node, disk), new ClusterFiles(disk)));
        }
        flink.awaitRegistered(hosts.get(0).process(), hosts.get(1).process());
    }

    JobClient awaitEnd(JobClient job) throws Exception {
        return RealClusters.awaitEnd(flink, job);
    }

    /** Each logged switch to the copy, by a task that had not restarted. */
    List<Switch> switches() throws IOException {
        List<Switch> switches = new ArrayList<>();
        for (Host host : hosts) {
            SWITCH.matcher(host.process().log())
                    .results()
                    .forEach(line -> switches.add(new Switch(line.group(1), line.group(2))));
        }
        return switches;
    }

    List<File> localFiles() {
        return hosts.stream().flatMap(host -> host.disk().all().stream()).toList();
    }

    void awaitNothingLeft() throws Exception {
        store.awaitEmpty();
        Await.until("no shuffle file is left", () -> localFiles().isEmpty());
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(flink, relay, store);
    }
}
