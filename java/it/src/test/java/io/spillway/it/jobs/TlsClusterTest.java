package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag(RealClusters.TAG)
class TlsClusterTest {
    private static final long COUNT = 2_000_000;
    private static final int TASKS = 2 * StandaloneCluster.SLOTS_PER_TASK_MANAGER;

    @Test
    void aJobRunsWithInternalTls(@TempDir Path scratch) throws Exception {
        NodeSpec node = NodeSpec.spillway().with(selfSignedTls(scratch.resolve("internal.p12")));
        try (StandaloneCluster cluster = RealClusters.startJobManager(node)) {
            FlinkProcess first = cluster.addTaskManager(node);
            cluster.awaitRegistered(first, cluster.addTaskManager(node));
            var environment = cluster.environment(Settings.DEFAULTS);
            Tally.take(Numbers.scatter(Numbers.upTo(environment, COUNT, TASKS)), TASKS);

            assertThat(Tally.of(environment.execute())).isEqualTo(Tally.ofNumbersUpTo(COUNT));

            assertThat(first.log()).contains("ssl enabled: true");
            Await.until(
                    "Spillway has counted the data",
                    () ->
                            cluster.rest().spillway("rawBytesDecoded").orElse(0)
                                    > COUNT * Long.BYTES);
        }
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
