package io.spillway.it.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.RestApi;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.PhoneBookJob;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * Who can read a copy, and where its key is. On real processes, with ZooKeeper and job recovery.
 */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.EACH_CLIENT)
@Tag(StoreRig.MOUNTED)
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class StoreSecrecyTest {
    private static final int TICK_MILLIS = 2000;

    @RegisterExtension private final StoreRig rig = new StoreRig();
    @TempDir private Path scratch;
    private ServerCnxnFactory zooKeeper;

    @BeforeEach
    void startZooKeeper() throws Exception {
        File data = Files.createDirectory(scratch.resolve("zookeeper")).toFile();
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        zooKeeper = ServerCnxnFactory.createFactory(address, 0);
        zooKeeper.startup(new ZooKeeperServer(data, data, TICK_MILLIS));
    }

    @AfterEach
    void stopZooKeeper() {
        zooKeeper.shutdown();
    }

    private Settings recovery() {
        return Settings.restarts(10)
                .with("high-availability.type", "zookeeper")
                .with("high-availability.zookeeper.quorum", "127.0.0.1:" + zooKeeper.getLocalPort())
                .with("high-availability.zookeeper.client.session-timeout", "15s")
                .with("high-availability.storageDir", scratch.resolve("state").toUri())
                .with("execution.batch.job-recovery.enabled", true)
                .with("execution.batch.job-recovery.previous-worker.recovery.timeout", "1s");
    }

    @Test
    void onlyTheKeyFileOpensTheCopiesAndTheNextJobManagerReusesThem() throws Exception {
        NodeSpec node = rig.node().with(recovery());
        StandaloneCluster flink = rig.startJobManager(node);
        FlinkProcess first = flink.jobManager();
        Path lostDisk = Files.createDirectory(scratch.resolve("disk"));
        FlinkProcess lost = flink.addTaskManager(node, lostDisk);
        StoreRig.awaitLog(lost, "Successful registration");
        Turnstile turnstile = rig.turnstile();
        var environment = flink.environment(Settings.DEFAULTS);
        PhoneBookJob.plan(environment, turnstile.beforeReading());
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(PhoneBookJob.TASKS);

        Path keyFile = stateFiles(".key").get(0);
        byte[] key = Files.readAllBytes(keyFile);
        assertThat(key).hasSize(32);
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(keyFile)))
                .isEqualTo("rw-------");
        assertThat(new ClusterFiles(lostDisk).largestOfSpillway())
                .as("a local file, in which the search must succeed")
                .content(ISO_8859_1)
                .contains(PhoneBookJob.IN_EACH_ROW);
        assertThat(rig.store().copies()).isEqualTo(PhoneBookJob.TASKS);
        for (String entry : rig.store().entries()) {
            if (entry.matches(".*/(lease|summary|part-.*)")) {
                String content = new String(rig.store().read(entry), ISO_8859_1);
                assertThat(content).as(entry).doesNotContain(PhoneBookJob.IN_EACH_ROW);
                assertFreeOf(key, entry, entry + content);
            }
        }
        assertNoReplyHolds(key, flink.rest(), job.getJobID());
        String inspected = rig.command(first, "inspect " + rig.folder());
        assertThat(inspected).contains(job.getJobID().toString(), Numbers.SOURCE);
        assertFreeOf(key, "what inspect prints", inspected);

        first.kill();
        lost.kill();
        turnstile.open();
        flink.replaceJobManager(node);
        FlinkProcess next = flink.addTaskManager(node);
        StoreRig.awaitLog(flink.jobManager(), "from state RUNNING to FINISHED");

        assertThat(Jobs.tally(job)).isEqualTo(PhoneBookJob.expected());
        assertThat(next.log())
                .contains("inputs from their copies")
                .doesNotContain("Received task Source");
        assertThat(lost.log()).contains("Received task Source");
        for (FlinkProcess process : List.of(first, lost, flink.jobManager(), next)) {
            assertFreeOf(key, process.directory().toString(), process.log());
        }
        Await.until("the key is deleted", () -> !Files.exists(keyFile));
        assertThat(rig.store().entries()).isEmpty();
    }

    private List<Path> stateFiles(String suffix) throws IOException {
        try (Stream<Path> files = Files.walk(scratch.resolve("state"))) {
            return files.filter(file -> file.toString().endsWith(suffix)).toList();
        }
    }

    private static void assertNoReplyHolds(byte[] key, RestApi rest, JobID id) throws Exception {
        String job = "/jobs/" + id;
        String taskManager = "/taskmanagers/" + rest.taskManagers().get(0);
        List<String> paths = new ArrayList<>(List.of(job, taskManager));
        Stream.of("config", "plan", "exceptions", "accumulators", "jobmanager/config")
                .forEach(page -> paths.add(job + "/" + page));
        Stream.of("config", "environment", "thread-dump")
                .forEach(page -> paths.add("/jobmanager/" + page));
        paths.add(taskManager + "/thread-dump");
        List<String> owners = new ArrayList<>(List.of("/jobmanager", taskManager, job));
        for (var vertex : rest.get(job).get("vertices")) {
            String path = job + "/vertices/" + vertex.get("id").asText();
            paths.addAll(List.of(path, path + "/subtasks/0", path + "/taskmanagers"));
            owners.add(path);
        }
        Await.until("metrics are fetched", () -> rest.spillway("remotePuts").isPresent());
        for (String owner : owners) {
            List<String> names = rest.get(owner + "/metrics").findValuesAsText("id");
            for (List<String> some : Lists.partition(names, 20)) {
                paths.add(
                        owner + "/metrics?get=" + URLEncoder.encode(String.join(",", some), UTF_8));
            }
        }
        for (String path : paths) {
            assertFreeOf(key, path, rest.get(path).toString());
        }
    }

    /** Looks for the key as bytes, and as Java and Rust would print it. */
    private static void assertFreeOf(byte[] key, String what, String text) {
        byte[] start = Arrays.copyOf(key, 12);
        List<Integer> unsigned = new ArrayList<>();
        for (byte each : start) {
            unsigned.add(Byte.toUnsignedInt(each));
        }
        assertThat(text)
                .as(what)
                .doesNotContain(
                        new String(start, ISO_8859_1),
                        HexFormat.of().formatHex(start),
                        HexFormat.of().withUpperCase().formatHex(start),
                        Base64.getEncoder().encodeToString(start),
                        Arrays.toString(start).replace("]", ""),
                        unsigned.toString().replace("]", ""));
    }
}
