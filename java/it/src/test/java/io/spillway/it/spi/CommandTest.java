package io.spillway.it.spi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.Codec;
import io.spillway.Partition;
import io.spillway.PartitionOptions;
import io.spillway.Spillway;
import io.spillway.Store;
import io.spillway.StoreOptions;
import io.spillway.TaskPartitions;
import io.spillway.flink.command.Main;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The packaged jar's commands, each in a JVM of its own. */
class CommandTest {
    private static final String COPY = "a".repeat(32) + "-7-0-" + "b".repeat(32);
    private static final Path ROOT = Path.of(System.getProperty("test.root"));
    private static final String HOSTILE = "it's \"a\"/b\\c\nPROBLEM\u001b[2J größe 作业 😀";

    @RegisterExtension final Nodes nodes = new Nodes();
    @TempDir private Path home;
    @TempDir private Path folder;
    private Store store;

    @BeforeEach
    void openStore() throws IOException {
        store = Store.open(new StoreOptions(folder));
    }

    @AfterEach
    void closeStore() {
        store.close();
    }

    @Test
    void inspectNamesWhoHoldsTheMostDiskEvenInAnUnfinishedFile() throws Exception {
        List<Partition> finished =
                List.of(write("a", "nightly", "scan", 300), write("b", HOSTILE, "filter", 100));
        for (Partition partition : finished) {
            partition.writer().finish();
        }
        try (Partition growing = write("b", HOSTILE, HOSTILE + "!", 250)) {
            growing.writer().writeEvent(new byte[1]);

            JsonNode json = new ObjectMapper().readTree(jar(1, "inspect", "--json", folder));
            assertThat(json.findValuesAsText("job_name"))
                    .containsExactlyInAnyOrder("nightly", HOSTILE, HOSTILE);
            assertThat(json.findValuesAsText("subtask")).containsOnly("7");
            assertThat(json.findValuesAsText("attempt")).containsOnly("2");
            assertThat(json.at("/jobs/0/name").asText()).isEqualTo(HOSTILE);
            assertThat(json.at("/jobs/0/vertices/0/name").asText()).isEqualTo(HOSTILE + "!");
            assertThat(json.at("/jobs/0/vertices/0/file_bytes").asLong())
                    .isEqualTo(TaskPartitions.sizes(growing).diskBytes());
            assertThat(
                            json.at("/jobs/0/file_bytes").asLong()
                                    + json.at("/jobs/1/file_bytes").asLong())
                    .isEqualTo(store.stats().diskBytesInUse());

            String escaped = "job \"it's \\\"a\\\"/b\\\\c\\nPROBLEM\\u{1b}[2J größe 作业 😀\" (b)";
            assertThat(jar(0, "inspect", "--jobs", folder).lines())
                    .hasSize(5)
                    .first()
                    .asString()
                    .endsWith("in 2 files: " + escaped);
            assertThat(jar(1, "inspect", folder))
                    .contains("unfinished", "7, attempt 2", escaped)
                    .doesNotContain("\u001b", "\nPROBLEM");
        }
        finished.forEach(Partition::close);
    }

    @Test
    void aDamagedLabelIsAProblemAndNamesNobody() throws Exception {
        try (Partition partition = write("a", "nightly", "scan", 1)) {
            partition.writer().finish();
            assertThat(jar(0, "verify", folder)).contains("1 whole, 0 failed");
            Path file = filesUnder(folder).get(0);
            byte[] bytes = Files.readAllBytes(file);
            bytes[40] ^= 1;
            Files.write(file, bytes);
            assertThat(jar(1, "inspect", "--jobs", folder))
                    .contains("the label at offset 32: checksum mismatch", "job unknown");
        }
    }

    @Test
    void filesOfVersion1AreReadToo() throws Exception {
        Path released = ROOT.resolve("tests/compat/released/format-1");
        assertThat(jar(0, "verify", released)).contains("9 whole, 0 failed");
        assertThat(jar(0, "inspect", "--compare", released)).contains("format version 1", "of lz4");
        assertThat(jar(2, "inspect", "--jsno", released)).contains("Usage: java -jar");
    }

    @Test
    void checkTriesFoldersAndLeavesNothing() throws Exception {
        Path named = Files.createDirectory(home.resolve("folder"));
        assertThat(jar(2, named)).contains("Usage: java -jar");
        assertThat(jar(0, "check", named, "--remote", "file://" + named))
                .contains("write, read, release", "write, read, delete")
                .endsWith("OK\n");
        assertThat(named).isEmptyDirectory();
        assertThat(jar(1, "check", "--remote", "absent")).contains("absent is not a folder");
        assertThat(jar(1, "check", "--remote", "moody://user:secret@store/copies"))
                .contains(Main.class.getName() + " check --remote moody://")
                .doesNotContain("secret");
        assertThat(jar(2)).contains("inspect", "verify", "check");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRealCopyIsReadWithAndWithoutFlink(boolean isEncrypted, @TempDir Path remote)
            throws Exception {
        String uri = "moody://" + remote;
        writeCopyOfTwoParts(
                RemoteFolder.checked(uri, new Configuration()).child("spillway-a-b"), isEncrypted);
        Files.writeString(
                Files.createDirectory(home.resolve("conf")).resolve("config.yaml"),
                "io.tmp.dirs: %s\nspillway.remote.dir: %s\n".formatted(folder, uri));

        String verified = jar(0, "verify", "file://" + remote);
        assertThat(verified).contains("1 whole, 0 failed");
        assertThat(withFlink(0, "verify", uri)).contains(verified.replace(remote.toString(), uri));
        assertThat(jar(2, "verify", uri)).contains(Main.class.getName() + " verify moody://");
        assertThat(withFlink(0, "check"))
                .contains(folder.toString(), remote.toString(), "write, read, delete");
        Path empty = Files.createFile(remote.resolve("empty"));
        assertThat(withFlink(1, "verify", "moody://" + empty)).contains("it has no header");

        assertThat(jar(0, "inspect", remote))
                .contains(isEncrypted ? "encrypted" : "format version 2")
                .containsPattern("file +17.9 MiB")
                .containsPattern("subpartitions +2\n");
        for (Path object : filesUnder(remote)) {
            if (object.getFileName().toString().startsWith("part-")) {
                byte[] whole = Files.readAllBytes(object);
                byte[] altered = whole.clone();
                altered[whole.length / 2] ^= 1;
                Files.write(object, altered);
                assertThat(jar(1, "verify", remote)).contains("checksum mismatch");
                Files.delete(object);
                assertThat(jar(1, "verify", remote)).containsPattern("is missing|unfinished");
                Files.write(object, whole);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void cleanDeletesOnlyWhatDeadRunsHaveWritten(boolean hasFlink, @TempDir Path remote)
            throws Exception {
        Files.writeString(
                Files.createDirectory(home.resolve("conf")).resolve("config.yaml"), "a: b");
        Path dead = writeRun(remote, 1, Duration.ofHours(25));
        Path shared = writeRun(remote, 2, Duration.ofHours(25));
        Path quiet = writeRun(remote, 3, Duration.ofHours(2));
        Path live = writeRun(remote, 4, Duration.ofSeconds(70));
        Files.delete(writeRun(remote, 5, Duration.ofDays(9)).resolve("lease"));
        Files.move(writeRun(remote, 6, Duration.ofDays(9)), remote.resolve("spillway-backup"));
        List<Path> foreign =
                List.of(
                        Files.writeString(shared.resolve("notes"), "mine"),
                        Files.writeString(shared.resolve(COPY).resolve("part-0.csv"), "mine"));
        List<Path> before = filesUnder(remote);
        String uri = (hasFlink ? "moody://" : "FILE://") + remote + "/";

        assertThat(clean(hasFlink, 0, "--dry-run", uri))
                .contains("would be deleted", "live, kept", "no lease, kept", "5 runs", "2 dead");
        assertThat(clean(hasFlink, 2, "--older-than", "12", uri))
                .contains("takes a number with a unit");
        assertThat(filesUnder(remote)).isEqualTo(before);

        assertThat(clean(hasFlink, 0, uri)).contains("but for files that are not Spillway's");
        assertThat(dead).doesNotExist();
        assertThat(filesUnder(shared)).hasSameElementsAs(foreign);
        assertThat(quiet).exists();

        clean(hasFlink, 0, "--older-than=1 S", uri);
        assertThat(filesUnder(remote))
                .contains(live.resolve("lease"))
                .hasSameElementsAs(
                        before.stream()
                                .filter(
                                        file ->
                                                foreign.contains(file)
                                                        || Stream.of(dead, shared, quiet)
                                                                .noneMatch(file::startsWith))
                                .toList());
    }

    private String clean(boolean hasFlink, int status, String... arguments) throws Exception {
        Object[] all = Stream.concat(Stream.of("clean"), Stream.of(arguments)).toArray();
        return hasFlink ? withFlink(status, all) : jar(status, all);
    }

    /** Its JobMaster renews the lease each minute, and last did so {@code age} ago. */
    private static Path writeRun(Path remote, int number, Duration age) throws IOException {
        Path run = remote.resolve("spillway-%032x-%032x".formatted(number, number));
        Lease.write(
                RemoteFolder.unchecked(run.toString()),
                Instant.now().minus(age),
                Duration.ofMinutes(1));
        Path copy = Files.createDirectory(run.resolve(COPY));
        for (String name :
                List.of("part-0", "part-9-sorted-from-9", "part-20", "part-last", "summary")) {
            Files.writeString(copy.resolve(name), name);
        }
        return run;
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "spillway.codec | zstd | 1",
                "spillway.disk.max-size | 250Gi | 1",
                "spillway.disk.max-size | 200 | 1",
                "spillway.remote.dir | nowhere://bucket/shuffle | 1",
                "spillway.remote.dir | '' | 0",
                "spillway.remote.dir | RELATIVE | 0",
                "spillway.codecs | fast | 0"
            })
    void checkAndStartUpGiveOneVerdict(String key, String typed, int status) throws Exception {
        // The same place from this process's working directory and from the command's.
        String climb =
                "../".repeat(Path.of("").toAbsolutePath().getNameCount() + home.getNameCount());
        String value =
                typed.replace("RELATIVE", climb + folder.getRoot().relativize(folder) + "/copies");
        Path missing = home.resolve("made/by/flink");
        Files.writeString(
                Files.createDirectory(home.resolve("conf")).resolve("config.yaml"),
                "io.tmp.dirs: %s\n%s: '%s'\n".formatted(missing, key, value));

        String verdict = withFlink(status, "check");
        Throwable refusal = catchThrowable(() -> nodes.start(Nodes.SPILLWAY.with(key, value)));

        if (status == 0) {
            assertThat(refusal).isNull();
            assertThat(verdict).contains("options", "write, read, release").endsWith("OK\n");
        } else {
            assertThat(verdict).contains(key, "FAILED: " + refusal.getMessage());
        }
        assertThat(home.resolve("made")).doesNotExist();
    }

    private Partition write(String jobId, String job, String vertex, int kib) throws IOException {
        PartitionOptions options = new PartitionOptions(2);
        TaskPartitions.setOwner(options, jobId, job, "v" + kib, vertex, 7, 2);
        TaskPartitions.setCodec(options, Codec.NONE);
        Partition partition = store.createPartition(options);
        partition.writer().write(1, new byte[kib << 10]);
        return partition;
    }

    private void writeCopyOfTwoParts(RemoteFolder run, boolean isEncrypted) throws Exception {
        var producer = nodes.start(Route.LOCAL_PREAD, Nodes.SPILLWAY).producer();
        new Copying(run, true, isEncrypted).write(producer, 2, 9 << 10);
        assertThat(producer.gauge("remoteBytesWritten")).isGreaterThan(Copying.MAX_OBJECT_BYTES);
    }

    private static List<Path> filesUnder(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            return paths.filter(Files::isRegularFile).toList();
        }
    }

    /** With nothing but the jar and the smallest Java runtime. */
    private String jar(int status, Object... arguments) throws Exception {
        String name =
                "spillway-flink-" + System.getProperty("test.flink") + "-" + Spillway.version();
        String jar = ROOT.resolve("target/jars/" + name + ".jar").toString();
        return run(status, List.of("--limit-modules", "java.base", "-jar", jar), arguments);
    }

    private String withFlink(int status, Object... arguments) throws Exception {
        String classPath = System.getProperty("java.class.path");
        return run(status, List.of("-cp", classPath, Main.class.getName()), arguments);
    }

    /** Returns standard output and standard error, joined. */
    private String run(int status, List<String> program, Object... arguments) throws Exception {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of("-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        command.addAll(program);
        Stream.of(arguments).map(Object::toString).forEach(command::add);
        var builder =
                new ProcessBuilder(command).directory(home.toFile()).redirectErrorStream(true);
        builder.environment().keySet().removeIf(name -> name.matches("JAVA_TOOL_OPTIONS|FLINK_.*"));
        Process process = builder.start();
        try {
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            assertThat(process.waitFor()).as(output).isEqualTo(status);
            assertThat(output).doesNotContain("in native method");
            return output;
        } finally {
            process.destroyForcibly();
        }
    }
}
