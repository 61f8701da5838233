package io.spillway.it.manual;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.Partition;
import io.spillway.PartitionOptions;
import io.spillway.Spillway;
import io.spillway.Store;
import io.spillway.StoreOptions;
import io.spillway.TaskPartitions;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.jobs.Tpch;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the manual's lines that need no cluster. Only the Flink version, {@code /tmp} and the bucket
 * are replaced, the last two by local folders.
 */
class ManualCommandsTest {
    private static final String JAR_OF_THE_MANUAL =
            "spillway-flink-2.3-" + Spillway.version() + ".jar";
    private static final String JAR =
            JAR_OF_THE_MANUAL.replace("-2.3-", "-" + System.getProperty("test.flink") + "-");

    @TempDir private static Path release;
    @TempDir private static Path home;
    @TempDir private static Path disk;
    @TempDir private static Path bucket;

    /** Flink's jars are those of this test, and Spillway's gets there as the README says. */
    @BeforeAll
    static void install() throws Exception {
        Files.createDirectory(home.resolve("conf"));
        writeJarThatNamesFlink(Files.createDirectory(home.resolve("lib")).resolve("flink.jar"));
        Files.copy(Manual.checkout().resolve("target/jars").resolve(JAR), release.resolve(JAR));
        run("touch not-downloaded; sha256sum -- * > SHA256SUMS; rm not-downloaded");

        assertThat(run(Manual.block("README.md", "SHA256SUMS"))).contains(JAR);
    }

    private static void writeJarThatNamesFlink(Path jar) throws IOException {
        String flink =
                Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                        .map(File::new)
                        .filter(entry -> entry.isFile() && !entry.getName().startsWith("spillway"))
                        .map(entry -> entry.toURI().toString())
                        .collect(joining(" "));
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, flink);
        new JarOutputStream(Files.newOutputStream(jar), manifest).close();
    }

    @Test
    void checkAcceptsEachConfigurationAndPrintsWhatThePageShows() throws Exception {
        // Both pages show the same policy, and Flink refuses a key that is there twice.
        String sizing = Manual.block("docs/configuration.md", "spillway.disk.max-size");
        assertThat(sizing).contains(Manual.block("docs/release.md", "spillway.release-policy"));
        Files.writeString(
                home.resolve("conf/config.yaml"),
                localised(
                        "io.tmp.dirs: /tmp\n"
                                + Manual.block("README.md", "shuffle-service-factory.class: ")
                                + Manual.block("docs/remote.md", "spillway.remote.dir: ")
                                + sizing));

        String output = run(Manual.block("docs/operations.md", "Main check"));

        assertThat(output).contains("write, read, delete").doesNotContain("warning");
        assertThat(firstColumnOf(output))
                .containsSubsequence(firstColumnOf(Manual.block("docs/operations.md", "CPU path")));
    }

    private static List<String> firstColumnOf(String table) {
        return table.lines().map(line -> line.strip().split("  ", 2)[0]).toList();
    }

    @Test
    void theJarAloneLooksIntoAFolder() throws Exception {
        PartitionOptions options = new PartitionOptions(1);
        TaskPartitions.setOwner(options, "6f1c", "orders", "bc76", "Source: lines", 0, 0);
        try (Store store = Store.open(new StoreOptions(disk));
                Partition partition = store.createPartition(options)) {
            partition.writer().write(0, new byte[1000]);
            partition.writer().finish();

            assertThat(run(Manual.block("docs/command.md", "check /tmp")))
                    .startsWith("spillway " + Spillway.version())
                    .endsWith("OK\n");
            assertThat(run(Manual.block("docs/command.md", "inspect --jobs /tmp")))
                    .contains(
                            " in 1 file: job \"orders\" (6f1c)",
                            " in 1 file: vertex \"Source: lines\" (bc76)");
            assertThat(run(Manual.block("docs/command.md", "verify /tmp")))
                    .endsWith("1 whole, 0 failed\n");
            assertThat(run(Manual.block("docs/command.md", "--compare /tmp")))
                    .contains("lz4", "auto", "fast", "small", "none");
        }
    }

    @Test
    void cleanListsADeadRunAndALiveOne() throws Exception {
        Path dead = writeRun(1, Duration.ofHours(2));
        writeRun(2, Duration.ZERO);

        assertThat(run(Manual.block("docs/remote.md", "clean --dry-run")))
                .contains("dead, would be deleted", "live, kept", "2 runs in", "1 dead, 0 failed");
        assertThat(dead).isNotEmptyDirectory();
    }

    private static Path writeRun(int number, Duration age) throws IOException {
        Path run = bucket.resolve("spillway-%032x-%032x".formatted(number, number));
        Lease.write(
                RemoteFolder.unchecked(run.toString()),
                Instant.now().minus(age),
                Duration.ofMinutes(1));
        return run;
    }

    /** {@code AdaptiveJoinTest} and {@code TpchQueriesTest} run their jobs with these. */
    @Test
    void theLinesThatSwitchAdaptiveJoinsOffAreThoseOfTheTests() throws IOException {
        String lines = Manual.block("docs/reliability.md", "table.optimizer");
        assertThat(Manual.settingsOf(lines).toMap()).isEqualTo(Tpch.NO_ADAPTIVE_JOINS.toMap());
    }

    /** Starts in the folder with the release's files, and uses this test's Java. */
    private static String run(String lines) throws Exception {
        String start =
                """
                cd '%s'
                unset JAVA_TOOL_OPTIONS
                java() { '%s/bin/java' -XX:TieredStopAtLevel=1 -XX:+UseSerialGC "$@"; }
                """
                        .formatted(release, System.getProperty("java.home"));
        return Manual.run(start + localised(lines), home);
    }

    private static String localised(String lines) {
        String local =
                lines.replace(JAR_OF_THE_MANUAL, JAR)
                        .replace("/tmp", disk.toString())
                        .replace("s3://bucket/shuffle", bucket.toUri().toString());
        assertThat(local).doesNotContain("s3:");
        return local;
    }
}
