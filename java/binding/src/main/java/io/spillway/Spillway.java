package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.System.Logger.Level;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The native library as a whole. The first use of the binding loads it. */
public final class Spillway {
    /** Receives log lines, on any thread. */
    @FunctionalInterface
    public interface LogHandler {
        /**
         * Takes one line.
         *
         * @param level {@code ERROR}, {@code WARNING} or {@code INFO}
         * @param message the text
         * @param cause the exception that the line reports, if any
         */
        void log(Level level, String message, @Nullable Throwable cause);
    }

    private static volatile LogHandler logHandler =
            (level, message, cause) -> System.getLogger("io.spillway").log(level, message, cause);

    private Spillway() {}

    /**
     * Returns the library's version.
     *
     * @return such as {@code 0.2.0}
     * @throws UnsatisfiedLinkError with the cause and the remedy, if the library cannot be loaded
     */
    public static String version() {
        NativeLibrary.ensureLoaded();
        return new String(Native.version(), UTF_8);
    }

    /**
     * Names the jar's build, for people to read. This does not load the library.
     *
     * @return such as {@code 0.2.0 (commit 63ce0e1a9b2c)}
     */
    public static String build() {
        return Build.describe(Build.VERSION, Build.COMMIT);
    }

    /**
     * Returns the vector instructions that the codec uses on this machine.
     *
     * @return such as {@code avx2}
     */
    public static String cpuPath() {
        NativeLibrary.ensureLoaded();
        return new String(Native.cpuPath(), UTF_8);
    }

    /**
     * Sends log lines elsewhere than to the {@link System.Logger} named {@code io.spillway}.
     *
     * @param handler the new receiver
     */
    public static void setLogHandler(LogHandler handler) {
        logHandler = Objects.requireNonNull(handler, "handler");
    }

    static void log(Level level, String message, @Nullable Throwable cause) {
        logHandler.log(level, message, cause);
    }
}
