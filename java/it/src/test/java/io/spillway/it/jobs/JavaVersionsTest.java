package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A real cluster on each given Java. The job is SQL, since the tests' own classes need Java 17. */
@Tag(RealClusters.TAG)
@EnabledIfSystemProperty(named = "test.javas", matches = ".+")
class JavaVersionsTest {
    private static final long COUNT = 200_000;

    static Stream<Path> javas() {
        return Stream.of(System.getProperty("test.javas").split(" +")).map(Path::of);
    }

    @ParameterizedTest
    @MethodSource("javas")
    void theJarChecksAFolderAndShufflesAJoin(Path home, @TempDir Path scratch) throws Exception {
        Process check =
                new ProcessBuilder(
                                home.resolve("bin/java").toString(),
                                "-jar",
                                NodeSpec.suppliedPath("spillway.jar").toString(),
                                "check",
                                scratch.toString())
                        .redirectErrorStream(true)
                        .start();
        List<String> output = check.inputReader().lines().toList();
        assertThat(check.waitFor()).as("%s", output).isZero();

        NodeSpec node =
                NodeSpec.spillway()
                        .with(
                                Settings.DEFAULTS
                                        .with("spillway.remote.dir", scratch.toUri())
                                        .with("spillway.release-policy", "incremental"))
                        .launchedBy(List.of("env", "JAVA_HOME=" + home));
        try (StandaloneCluster cluster = RealClusters.startJobManager(node)) {
            FlinkProcess first = cluster.addTaskManager(node);
            cluster.awaitRegistered(first, cluster.addTaskManager(node));
            assertThat(first.log()).contains("JAVA_HOME: " + home);

            assertThat(join(cluster)).isEqualTo(Row.of(COUNT / 2, COUNT / 2 * (COUNT / 2 + 1)));

            for (String gauge : List.of("storedBytesRead", "remoteBytesWritten")) {
                Await.until(gauge + " counts", () -> cluster.rest().spillway(gauge).orElse(0) > 0);
            }
            Await.until("no shuffle file is left", () -> cluster.files().all().isEmpty());
        }
    }

    private static Row join(StandaloneCluster cluster) {
        var sql =
                StreamTableEnvironment.create(
                        cluster.environment(
                                Settings.DEFAULTS
                                        .with("pipeline.jars", "")
                                        .with("parallelism.default", 4)));
        sql.executeSql(
                """
                CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '%d',
                  'number-of-rows' = '%<d', 'fields.n.kind' = 'sequence',
                  'fields.n.start' = '1', 'fields.n.end' = '%<d')"""
                        .formatted(COUNT));
        return sql.executeSql(
                        "SELECT COUNT(*), SUM(a.n) FROM numbers a JOIN numbers b ON a.n = 2 * b.n")
                .collect()
                .next();
    }
}
