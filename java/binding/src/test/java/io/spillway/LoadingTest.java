package io.spillway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoadingTest {
    private static final Platform HERE = Platform.current();
    private static final String RELEASED_LIBRARIES = "spillway.released.libraries";

    @TempDir Path folder;
    @TempDir Path other;

    @BeforeAll
    static void loadTheLibraryToCompareWith() {
        NativeLibrary.ensureLoaded();
    }

    private static byte[] resource(String name) throws IOException {
        try (InputStream input = Store.class.getResourceAsStream(name)) {
            return input.readAllBytes();
        }
    }

    /** Makes a class path folder that hides one of the binding's resources. */
    private Path replacing(String resource, byte[] bytes) throws IOException {
        Path file = other.resolve("io/spillway").resolve(resource);
        Files.createDirectories(file.getParent());
        Files.write(file, bytes);
        return other;
    }

    private String failureOf(Jvm jvm) throws Exception {
        return jvm.run(Programs.FailsToLoad.class, folder).ofSuccess();
    }

    @Test
    void manyClassLoadersWorkAndLeaveNoCopy() throws Exception {
        Jvm jvm = new Jvm("-Dspillway.library.tmpdir=" + other);
        assertThat(jvm.run(Programs.ManyLoaders.class, folder).ofSuccess().lines())
                .filteredOn("OK"::equals)
                .hasSize(4);
        assertThat(other).isEmptyDirectory();
    }

    @Test
    void theLibraryPathReplacesTheJarsLibraryInManyClassLoadersToo() throws Exception {
        Path library = Files.write(other.resolve(HERE.fileName()), resource(HERE.resource()));
        // The jar holds nothing for this CPU, and there is nowhere to unpack.
        Jvm byFile =
                new Jvm(
                        "-Dos.arch=riscv64",
                        "-Dspillway.library.tmpdir=" + other.resolve("missing"),
                        "-Dspillway.library.path=" + library);
        assertThat(byFile.run(Programs.Check.class, folder).ofSuccess()).endsWith("OK\n");

        Jvm byFolder = new Jvm("-Dos.arch=riscv64", "-Dspillway.library.path=" + other);
        assertThat(byFolder.run(Programs.ManyLoaders.class, folder).ofSuccess()).endsWith("OK\n");
    }

    @Test
    void aWrongLibraryPathIsNamed() throws Exception {
        assertThat(failureOf(new Jvm("-Dspillway.library.path=" + other)))
                .contains(other.resolve(HERE.fileName()).toString(), "spillway.library.path");
    }

    @Test
    void aMissingTemporaryFolderGivesWayToTheHomeFolder() throws Exception {
        Jvm jvm = new Jvm("-Djava.io.tmpdir=" + other.resolve("missing"), "-Duser.home=" + other);
        // Newer JVMs warn about that folder themselves.
        Jvm.Result result = jvm.run(Programs.Check.class, folder);
        assertThat(result.output).contains("from " + other).endsWith("OK\n");
        assertThat(other).isEmptyDirectory();
    }

    @Test
    void aChosenFolderThatFailsIsNamedAndNotReplaced() throws Exception {
        assertThat(failureOf(new Jvm("-Dspillway.library.tmpdir=" + other.resolve("missing"))))
                .contains(other.resolve("missing").toString(), "spillway.library.tmpdir");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aNoexecFolderGivesWayOrElseIsNamed() throws Exception {
        // The mount exists for the child alone.
        String script = "unshare -rm sh -c 'mount -t tmpfs -o noexec none \"$0\" && exec \"$@\"'";
        List<String> noexec = List.of("sh", "-c", "exec " + script + " \"$0\" \"$@\"", "" + other);
        ProcessBuilder trial = new ProcessBuilder(new ArrayList<>(noexec));
        trial.command().add("true");
        assumeTrue(trial.start().waitFor() == 0, "this user may mount in a namespace");

        Jvm fallsBack = new Jvm("-Djava.io.tmpdir=" + other, "-Duser.home=" + folder);
        assertThat(fallsBack.under(noexec).run(Programs.Check.class, folder).ofSuccess())
                .contains("failed to map segment")
                .endsWith("OK\n");
        Jvm cannot = new Jvm("-Djava.io.tmpdir=" + other, "-Duser.home=" + other);
        assertThat(failureOf(cannot.under(noexec)))
                .contains("failed to map segment", "noexec", "spillway.library.tmpdir");
    }

    @Test
    void anUnsupportedCpuIsNamedBesideWhatTheJarHolds() throws Exception {
        assertThat(failureOf(new Jvm("-Dos.arch=riscv64")))
                .contains("-riscv64", HERE.toString(), "spillway.library.path");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aGlibcThatIsTooOldIsNamed() throws Exception {
        String library = new String(resource(HERE.resource()), ISO_8859_1);
        assumeTrue(library.contains("GLIBC_2."), "the library is built for glibc");
        byte[] fromTheFuture = library.replace("GLIBC_2.", "GLIBC_9.").getBytes(ISO_8859_1);
        assertThat(failureOf(new Jvm().overriddenBy(replacing(HERE.resource(), fromTheFuture))))
                .contains("GLIBC_9.", HERE.toString(), "make portable-jars");
    }

    @Test
    void aLibraryOfAnotherVersionIsRefused() throws Exception {
        Path classes = replacing("build.properties", "version=99.0.0".getBytes(UTF_8));
        assertThat(failureOf(new Jvm().overriddenBy(classes)))
                .contains("binding is 99.0.0", "which is " + NativeInterface.libraryBuild());
    }

    /** Each row replaces text in the library with text of the same length. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "storeStats | storeStatz | the library lacks the native method long[] storeStats(long)",
                "long[] | char[] | the library lacks the native method",
                "Native_signatures | Native_signaturez | the library lacks the native method"
            })
    void aLibraryWithAnotherInterfaceIsRefusedAndBothBuildsAreNamed(
            String text, String replacement, String reason) throws Exception {
        Path library = libraryWith(text, replacement);
        assertThat(failureOf(new Jvm("-Dspillway.library.path=" + library)))
                .contains("binding is " + Spillway.build(), library.toString(), reason)
                .contains("which is " + NativeInterface.libraryBuild(), "spillway.library.path");
    }

    @Test
    void aLibraryThatCallsBackAnUnknownMethodIsRefused() throws Exception {
        Path library = libraryWith("runCallback", "runCallbacc");
        assertThat(failureOf(new Jvm("-Dspillway.library.path=" + library)))
                .contains("binding is " + Spillway.build(), library.toString(), "calls back");
    }

    /** {@code make compat-libraries} builds them. */
    @Test
    @EnabledIfSystemProperty(named = RELEASED_LIBRARIES, matches = ".+")
    void theLibrariesOfEarlierReleasesAreRefused() throws Exception {
        for (String library : System.getProperty(RELEASED_LIBRARIES).split(" ")) {
            assertThat(failureOf(new Jvm("-Dspillway.library.path=" + library)))
                    .contains("binding is " + Spillway.build(), library, "which is 0.1.0");
        }
    }

    private Path libraryWith(String text, String replacement) throws IOException {
        String library = new String(resource(HERE.resource()), ISO_8859_1);
        assertThat(library.contains(text)).as("the library holds %s", text).isTrue();
        byte[] altered = library.replace(text, replacement).getBytes(ISO_8859_1);
        return Files.write(other.resolve(HERE.fileName()), altered);
    }

    @ParameterizedTest
    @CsvSource({
        "Linux, amd64, /usr/lib/libc.so.6, native/linux-x86_64/libspillway.so",
        "Linux, aarch64, /usr/lib/libc.so.6, native/linux-aarch64/libspillway.so",
        "Linux, amd64, /lib/ld-musl-x86_64.so.1, native/linux-musl-x86_64/libspillway.so",
        "Mac OS X, aarch64, '', native/macos-aarch64/libspillway.dylib",
        "Mac OS X, x86_64, '', native/macos-x86_64/libspillway.dylib",
    })
    void eachPlatformLooksForItsOwnLibrary(String os, String cpu, String maps, String resource) {
        assertThat(Platform.of(os, cpu, maps).resource()).isEqualTo(resource);
    }

    @Test
    void theJvmExitsWhenMainReturnsWithEverythingOpen() throws Exception {
        assertThat(new Jvm().run(Programs.ClosesNothing.class, folder).ofSuccess())
                .isEqualTo("PENDING\n");
    }

    @Test
    void theLicencesOfWhatIsLinkedComeWithIt() throws Exception {
        Path classes =
                Path.of(Store.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        assertThat(classes.resolve("META-INF/LICENSE"))
                .hasSameTextualContentAs(Fixtures.ROOT.resolve("LICENSE"));
        assertThat(Files.readString(classes.resolve("META-INF/THIRD-PARTY-NOTICES")))
                .contains("= jni ", "= parking_lot ", "Yann Collet", "Meta Platforms")
                .doesNotContain("= criterion ", "= cbindgen ", "GNU GENERAL PUBLIC");
    }
}
