package io.spillway.flink.command;

import io.spillway.Command;
import io.spillway.flink.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** {@code check} without arguments: gives the verdict of start-up on Flink's configuration. */
final class InstallCheck {
    /** The deepest first. */
    private final Deque<Path> madeFolders = new ArrayDeque<>();

    boolean passes() throws IOException {
        FlinkSetup flink = new FlinkSetup();
        Settings settings = flink.validSettings();
        Command.print("options", "valid");
        settings.warnings.forEach(warning -> Command.print("  warning", warning));
        List<String> folders = flink.localFolders();
        try {
            for (String folder : folders) {
                makeIfMissing(Path.of(folder).toAbsolutePath());
            }
            return Command.check(
                    folders,
                    () -> {
                        if (settings.remoteDir.isPresent()) {
                            Command.print("remote folder", flink.tryOut(settings.remoteDir.get()));
                            Command.print("  write, read, delete", "passed");
                        }
                    });
        } finally {
            // They would belong to this command's user, who may not be Flink's.
            for (Path folder : madeFolders) {
                Files.delete(folder);
            }
        }
    }

    /** A TaskManager makes its folders too. */
    private void makeIfMissing(Path folder) throws IOException {
        Path parent = folder.getParent();
        if (parent == null || Files.exists(folder)) {
            return;
        }
        makeIfMissing(parent);
        // A name such as ".." is there as soon as its parent is.
        if (!Files.exists(folder)) {
            try {
                madeFolders.push(Files.createDirectory(folder));
            } catch (IOException failure) {
                throw new IOException("cannot make the folder " + folder + ": " + failure, failure);
            }
            Command.print("missing folder", folder + ", which Flink will make");
        }
    }
}
