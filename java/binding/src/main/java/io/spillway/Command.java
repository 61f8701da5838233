package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The work of the jar's commands, which print to the process's standard streams. It is public for
 * the Flink plugin alone, and may change in any release.
 */
public final class Command {
    private Command() {}

    /** Files that the library cannot reach by itself. */
    public interface RemoteFiles {
        /**
         * Tells which files there are.
         *
         * @return the length of each, by a path that starts with the one in the arguments
         */
        Map<String, Long> lengths();

        /**
         * Fills all of the buffer.
         *
         * @param path of one of the files
         * @param offset where in it
         * @param buffer for the bytes
         * @throws IOException if they cannot be had
         */
        void readFully(String path, long offset, byte[] buffer) throws IOException;
    }

    /** A part of the check. */
    public interface Step {
        /**
         * Tries something, and reports it with {@link #print}.
         *
         * @throws IOException with the cause, if that fails
         */
        void run() throws IOException;
    }

    /**
     * Runs the {@code spillway} command.
     *
     * @param arguments the command's name, and then its arguments
     * @param remote what is under the path in the arguments, or null if that is on this machine
     * @return the exit status
     * @throws UnsatisfiedLinkError with the cause and the remedy, if the library cannot be loaded
     */
    public static int run(List<String> arguments, @Nullable RemoteFiles remote) {
        NativeLibrary.ensureLoaded();
        if (remote == null) {
            // The one with which the launcher has read them.
            Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"));
            return Native.commandRun(zeroTerminated(arguments, charset), null, null);
        }
        Fetcher fetcher = new Fetcher(remote);
        List<String> listing = new ArrayList<>();
        for (Map.Entry<String, Long> file : remote.lengths().entrySet()) {
            fetcher.paths.add(file.getKey());
            listing.add(file.getValue() + " " + file.getKey());
        }
        return Native.commandRun(
                zeroTerminated(arguments, UTF_8), zeroTerminated(listing, UTF_8), fetcher);
    }

    /**
     * Describes the machine, and writes, reads and releases a small partition in each folder.
     *
     * @param folders on this machine
     * @param lastStep what else to try
     * @return whether all passed
     */
    public static boolean check(List<String> folders, Step lastStep) {
        return SelfCheck.passes(folders, lastStep);
    }

    /**
     * Prints a line of the check.
     *
     * @param name its first column
     * @param value its second
     */
    public static void print(String name, Object value) {
        SelfCheck.print(name, value);
    }

    private static byte[] zeroTerminated(List<String> texts, Charset charset) {
        StringBuilder all = new StringBuilder();
        texts.forEach(text -> all.append(text.replace('\0', '?')).append('\0'));
        return all.toString().getBytes(charset);
    }

    static final class Fetcher {
        private final RemoteFiles remote;
        private final List<String> paths = new ArrayList<>();

        private Fetcher(RemoteFiles remote) {
            this.remote = remote;
        }

        /** The library calls it. Returns why it failed, so that the other files are still read. */
        byte @Nullable [] fetch(int file, long offset, byte[] buffer) {
            try {
                remote.readFully(paths.get(file), offset, buffer);
                return null;
            } catch (IOException failure) {
                return String.valueOf(failure.getMessage()).getBytes(UTF_8);
            }
        }
    }
}
