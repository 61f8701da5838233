package io.spillway.testkit.remote;

import io.spillway.testkit.jobs.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** A folder on this machine, as a network file system would be. Closing deletes it. */
public record LocalStore(Path directory) implements RemoteStore {
    @Override
    public Settings settings() {
        return Settings.DEFAULTS.with("spillway.remote.dir", directory.toUri());
    }

    @Override
    public List<String> entries() {
        return below(directory.toFile())
                .map(entry -> directory.relativize(entry.toPath()).toString())
                .sorted()
                .toList();
    }

    @Override
    public byte[] read(String entry) throws IOException {
        return Files.readAllBytes(directory.resolve(entry));
    }

    @Override
    public void write(String entry, byte[] content) throws IOException {
        Files.createDirectories(directory.resolve(entry).getParent());
        Files.write(directory.resolve(entry), content);
    }

    @Override
    public void delete(String entry) throws IOException {
        Files.delete(directory.resolve(entry));
    }

    @Override
    public long largestObjectBytes() {
        return files().stream().mapToLong(File::length).max().orElse(0);
    }

    public List<File> files() {
        return below(directory.toFile()).filter(File::isFile).toList();
    }

    // Unlike Files.walk, java.io.File takes no offence at a file that is deleted meanwhile.
    private static Stream<File> below(File folder) {
        File[] children = folder.listFiles();
        return children == null
                ? Stream.empty()
                : Stream.of(children)
                        .flatMap(child -> Stream.concat(Stream.of(child), below(child)));
    }

    @Override
    public void close() throws IOException {
        FileUtils.deleteDirectory(directory.toFile());
    }
}
