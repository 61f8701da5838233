package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A cluster with internal TLS and the {@code incremental} policy. */
@Tag(RealClusters.TAG)
class TlsClusterTest {
    private static final long COUNT = 2_000_000;
    private static final int TASKS = 2 * StandaloneCluster.SLOTS_PER_TASK_MANAGER;
    private static final int MAX_RESTARTS = 4;

    @TempDir private static Path scratch;
    @AutoClose private static StandaloneCluster cluster;
    private static FlinkProcess first;

    @BeforeAll
    static void startCluster() throws Exception {
        NodeSpec node =
                NodeSpec.spillway()
                        .with(selfSignedTls(scratch.resolve("internal.p12")))
                        .with(Settings.releasePolicy("incremental").with(Jobs.QUICK_NOT_FOUND));
        cluster = RealClusters.startJobManager(node);
        first = cluster.addTaskManager(node);
        cluster.awaitRegistered(first, cluster.addTaskManager(node));
    }

    @Test
    void aJobRunsWithInternalTls() throws Exception {
        var environment = cluster.environment(Settings.DEFAULTS);
        Tally.take(Numbers.scatter(Numbers.upTo(environment, COUNT, TASKS)), TASKS);

        assertThat(Tally.of(environment.execute())).isEqualTo(Tally.ofNumbersUpTo(COUNT));

        assertThat(first.log()).contains("ssl enabled: true");
        Await.until(
                "Spillway has counted the data",
                () -> cluster.rest().spillway("rawBytesDecoded").orElse(0) > COUNT * Long.BYTES);
    }

    /** Only here do the TaskManagers' reports of freed data cross a process boundary. */
    @Test
    void aLateReaderCostsFewRestarts() throws Exception {
        long count = 1_000;
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.environment(Settings.restarts(MAX_RESTARTS));
        Tally.take(
                Numbers.scatter(Numbers.upTo(environment, count, 3 * MAX_RESTARTS))
                        .map(turnstile.afterReading())
                        .setParallelism(1),
                1);
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(1);
        Await.until("all its input is freed", () -> cluster.files().all().isEmpty());

        turnstile.fail();

        assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(count));
    }

    private static Settings selfSignedTls(Path keystore) throws Exception {
        String password = "p" + UUID.randomUUID();
        List<String> command =
                new ArrayList<>(
                        List.of(
                                Path.of(System.getProperty("java.home"), "bin", "keytool")
                                        .toString()));
        command.addAll(List.of("-genkeypair", "-keyalg", "RSA", "-dname", "CN=localhost"));
        command.addAll(List.of("-keystore", keystore.toString(), "-storepass", password));
        assertThat(new ProcessBuilder(command).start().waitFor())
                .as("keytool's exit code")
                .isZero();
        return Settings.DEFAULTS
                .with("security.ssl.internal.enabled", true)
                .with("security.ssl.internal.keystore", keystore)
                .with("security.ssl.internal.truststore", keystore)
                .with("security.ssl.internal.keystore-password", password)
                .with("security.ssl.internal.truststore-password", password)
                .with("security.ssl.internal.key-password", password);
    }
}
