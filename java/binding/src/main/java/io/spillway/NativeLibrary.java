package io.spillway;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Loads the native library. No class initialiser does this, so each try after a failure reports the
 * cause again, where the JVM would only say that a class is missing.
 */
final class NativeLibrary {
    private static final String PATH_PROPERTY = "spillway.library.path";
    private static final String TMPDIR_PROPERTY = "spillway.library.tmpdir";

    private static volatile boolean isUsable;

    /** Guarded by the class. A library of another build is linked, but not usable. */
    private static boolean isLinked;

    private interface Source {
        InputStream open() throws IOException;
    }

    private NativeLibrary() {}

    static void ensureLoaded() {
        if (!isUsable) {
            load();
        }
    }

    private static synchronized void load() {
        if (!isLinked) {
            link(Platform.current());
            isLinked = true;
        }
        String found = NativeInterface.libraryBuild();
        Optional<String> mismatch = NativeInterface.mismatch();
        if (mismatch.isPresent()) {
            throw refusal(found, mismatch.get());
        }
        if (!isUsable && !chosenPath().isEmpty()) {
            String message = "loaded the native library " + found + " from " + chosenPath();
            Spillway.log(Level.INFO, message, null);
        }
        isUsable = true;
    }

    private static String chosenPath() {
        return System.getProperty(PATH_PROPERTY, "");
    }

    private static UnsatisfiedLinkError refusal(String libraryBuild, String reason) {
        boolean isChosen = !chosenPath().isEmpty();
        return new UnsatisfiedLinkError(
                String.format(
                        "Spillway's Java binding is %s, and cannot use the native library in %s,"
                                + " which is %s: %s. %s",
                        Spillway.build(),
                        isChosen ? chosenPath() : "the class path",
                        libraryBuild,
                        reason,
                        isChosen
                                ? "Remove the system property "
                                        + PATH_PROPERTY
                                        + ", or point it at a library of the binding's build."
                                : "Keep only one Spillway jar on the class path."));
    }

    private static void link(Platform platform) {
        String path = chosenPath();
        try {
            if (path.isEmpty()) {
                linkFromJar(platform);
            } else {
                linkFromPath(platform, Path.of(path).toAbsolutePath());
            }
        } catch (InvalidPathException cause) {
            throw failure(platform, cause + ". Correct " + PATH_PROPERTY + ".");
        } catch (IllegalCallerException cause) {
            throw failure(platform, cause + ". Start Java with --enable-native-access.");
        }
    }

    private static void linkFromJar(Platform platform) {
        if (NativeLibrary.class.getResource(platform.resource()) == null) {
            throw failure(
                    platform,
                    "the jar has none for this platform. Run `make jars` on it, or set the system"
                            + " property "
                            + PATH_PROPERTY
                            + " to a library that was built for it.");
        }
        linkCopy(platform, () -> resource(platform.resource()));
    }

    private static void linkFromPath(Platform platform, Path path) {
        Path file = Files.isDirectory(path) ? path.resolve(platform.fileName()) : path;
        try {
            System.load(file.toString());
        } catch (UnsatisfiedLinkError cause) {
            // JNI_OnLoad has failed, and the JVM has unloaded the library, which cannot be asked
            // now.
            if (String.valueOf(cause.getMessage()).contains("unsupported JNI version")) {
                throw refusal("of another build", "it calls back a method that the binding lacks");
            }
            // The JVM lets only one class loader have each file.
            if (!String.valueOf(cause.getMessage()).contains("another classloader")) {
                throw failure(platform, cause.getMessage() + ". Correct " + PATH_PROPERTY + ".");
            }
            linkCopy(platform, () -> Files.newInputStream(file));
        }
    }

    private static void linkCopy(Platform platform, Source source) {
        List<String> causes = new ArrayList<>();
        for (String folder : foldersToUnpackIn()) {
            try {
                linkCopyIn(Path.of(folder).toAbsolutePath(), platform, source);
                if (!causes.isEmpty()) {
                    String message = "loaded the native library from " + folder + ", after ";
                    Spillway.log(Level.INFO, message + String.join("; ", causes), null);
                }
                return;
            } catch (IOException | InvalidPathException | UnsatisfiedLinkError cause) {
                causes.add("in " + folder + ": " + cause);
            }
        }
        throw failure(platform, String.join("; ", causes) + ". " + remedyFor(causes));
    }

    /** The later ones stand in for a temporary folder that is read-only, full or noexec. */
    private static List<String> foldersToUnpackIn() {
        String chosen = System.getProperty(TMPDIR_PROPERTY, "");
        return chosen.isEmpty()
                ? List.of(System.getProperty("java.io.tmpdir"), System.getProperty("user.home"))
                : List.of(chosen);
    }

    private static void linkCopyIn(Path folder, Platform platform, Source source)
            throws IOException {
        Path copy = Files.createTempFile(folder, "", "-" + platform.fileName());
        try {
            // Into the file as it was made, which only this user can write.
            try (InputStream input = source.open();
                    OutputStream output = Files.newOutputStream(copy)) {
                input.transferTo(output);
            }
            System.load(copy.toString());
        } finally {
            // A loaded library does not need its file.
            if (!copy.toFile().delete()) {
                copy.toFile().deleteOnExit();
            }
        }
    }

    private static String remedyFor(List<String> causes) {
        return causes.stream().anyMatch(cause -> cause.contains("GLIBC_"))
                ? "This system's glibc is too old for it: use a jar from `make portable-jars`."
                : "Set the system property "
                        + TMPDIR_PROPERTY
                        + " to a writable folder that is not mounted noexec.";
    }

    private static UnsatisfiedLinkError failure(Platform platform, String causeAndRemedy) {
        return new UnsatisfiedLinkError(
                String.format(
                        "Cannot load Spillway's native library on %s (the jar holds %s): %s",
                        platform, Platform.inJar(), causeAndRemedy));
    }

    private static InputStream resource(String name) {
        return Objects.requireNonNull(NativeLibrary.class.getResourceAsStream(name), name);
    }
}
