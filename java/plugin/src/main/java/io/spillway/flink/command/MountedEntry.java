package io.spillway.flink.command;

import io.spillway.flink.remote.Entry;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;

/** A path of this machine, for a command that runs without Flink's classes. It follows no links. */
final class MountedEntry implements Entry {
    private final Path path;

    MountedEntry(Path path) {
        this.path = path;
    }

    @Override
    public Entry child(String name) {
        return new MountedEntry(path.resolve(name));
    }

    @Override
    public Map<String, Long> listOrFail() throws IOException {
        Map<String, Long> entries = new TreeMap<>();
        if (Files.isDirectory(path)) {
            try (DirectoryStream<Path> children = Files.newDirectoryStream(path)) {
                children.forEach(
                        child ->
                                entries.put(
                                        child.getFileName().toString(),
                                        isFolder(child) ? FOLDER : child.toFile().length()));
            }
        }
        return entries;
    }

    private static boolean isFolder(Path path) {
        return Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS);
    }

    @Override
    public byte[] readOrFail(int mostBytes) throws IOException {
        try (InputStream in =
                Files.isRegularFile(path)
                        ? Files.newInputStream(path)
                        : InputStream.nullInputStream()) {
            return in.readNBytes(mostBytes);
        }
    }

    @Override
    public boolean deleteOrFail() throws IOException {
        if (isFolder(path)) {
            for (String name : listOrFail().keySet()) {
                child(name).deleteOrFail();
            }
        }
        Files.deleteIfExists(path);
        return true;
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
