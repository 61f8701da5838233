package io.spillway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole programs: the self-check, the example, other locales and the newest JDK. */
class ProgramsTest {
    @TempDir Path folder;

    @Test
    void theSelfCheckDescribesTheMachineAndLeavesNothing() throws Exception {
        assertThat(new Jvm().run(Programs.Check.class, folder).ofSuccess())
                .contains(Platform.current().toString(), Spillway.version(), Spillway.cpuPath())
                .containsPattern("RWF_NOWAIT +(yes|no)")
                .containsPattern("hole punching +(yes|no)")
                .containsPattern("MADV_POPULATE_READ +(yes|no)")
                .endsWith("OK\n");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void theSelfCheckFailsWithTheCause() throws Exception {
        Path missing = folder.resolve("missing");
        assertThat(new Jvm().run(Programs.Check.class, folder, missing).ofFailure())
                .contains("FAILED: " + missing);
        assertThat(new Jvm("-Dos.arch=riscv64").run(Programs.Check.class, folder).ofFailure())
                .contains("FAILED: Cannot load");
    }

    @Test
    void theExamplePrintsWhatTheOthersDo() throws Exception {
        assertThat(
                        new Jvm()
                                .run(Fixtures.ROOT.resolve("examples/Release.java"), folder)
                                .ofSuccess())
                .isEqualTo(Files.readString(Fixtures.ROOT.resolve("examples/release.out")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"C.UTF-8", "C"})
    void pathsAndMessagesOutsideAsciiCrossIntact(String locale) throws Exception {
        assertThat(new Jvm().locale(locale).run(Programs.ForeignFolder.class, folder).ofSuccess())
                .contains("déjà %🌊/file");
    }

    @Test
    void theNewestJdkRunsTheBindingWithNoWarning() throws Exception {
        Path home = Path.of(System.getProperty("java.home")).toRealPath();
        Path newest = home;
        try (DirectoryStream<Path> neighbours = Files.newDirectoryStream(home.getParent())) {
            for (Path neighbour : neighbours) {
                newest = featureOf(neighbour) > featureOf(newest) ? neighbour : newest;
            }
        }
        assumeTrue(!newest.equals(home), "a newer JDK is installed beside this one");

        assertThat(new Jvm(newest).run(Programs.Check.class, folder).ofSuccess())
                .containsPattern("Java +" + featureOf(newest));
        assertThat(new Jvm(newest).run(Race.class, folder, 1, 2).ofSuccess()).contains("raced");
    }

    /** Zero for a folder that is no JDK. */
    private static int featureOf(Path home) throws IOException {
        Path release = home.resolve("release");
        if (!Files.isRegularFile(release) || !Files.isExecutable(home.resolve("bin/java"))) {
            return 0;
        }
        Matcher version =
                Pattern.compile("JAVA_VERSION=\"(\\d+)").matcher(Files.readString(release));
        return version.find() ? Integer.parseInt(version.group(1)) : 0;
    }
}
