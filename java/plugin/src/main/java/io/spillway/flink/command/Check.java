package io.spillway.flink.command;

import io.spillway.Command;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;

/** {@code check}: tries the folders that are named, or else those of Flink's configuration. */
final class Check {
    private Check() {}

    /** Returns the exit status. */
    static int run(List<String> arguments) {
        if (arguments.isEmpty() && Main.hasFlink()) {
            try {
                return new InstallCheck().passes() ? 0 : 1;
            } catch (IOException failure) {
                System.err.println("FAILED: " + failure.getMessage());
                return 1;
            }
        }
        List<String> folders = new ArrayList<>(arguments);
        String remote = null;
        int option = folders.indexOf("--remote");
        if (option >= 0 && option + 1 < folders.size()) {
            remote = folders.remove(option + 1);
            folders.remove(option);
        }
        if (arguments.isEmpty()
                || arguments.contains("--help")
                || folders.stream().anyMatch(name -> name.startsWith("-"))) {
            return Main.usage(arguments);
        }
        String uri = remote;
        return Command.check(folders, uri == null ? () -> {} : () -> tryRemote(uri)) ? 0 : 1;
    }

    private static void tryRemote(String uri) throws IOException {
        if (!Main.needsFlink(uri)) {
            tryMounted(Path.of(uri.replaceFirst("(?i)^file:(//)?", "")).toAbsolutePath());
        } else if (Main.hasFlink()) {
            Command.print("remote folder", new FlinkSetup().tryOut(uri));
        } else {
            // Without the rest of the URI, which may hold a secret.
            String scheme = uri.substring(0, uri.indexOf(':'));
            throw new IOException(Main.WITH_FLINK + " check --remote " + scheme + "://...");
        }
        Command.print("  write, read, delete", "passed");
    }

    private static void tryMounted(Path folder) throws IOException {
        Command.print("remote folder", folder);
        // Flink would make it, and a missing mount would pass.
        if (!Files.isDirectory(folder)) {
            throw new IOException(folder + " is not a folder");
        }
        Path probe = folder.resolve("spillway-probe-" + UUID.randomUUID());
        byte[] written = {1};
        try {
            if (!Arrays.equals(Files.readAllBytes(Files.write(probe, written)), written)) {
                throw new IOException("a file does not hold what was written");
            }
        } catch (IOException failure) {
            throw new IOException("cannot use " + folder + ": " + failure, failure);
        } finally {
            Files.deleteIfExists(probe);
        }
    }
}
