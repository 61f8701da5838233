package io.spillway.testkit.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The files that either shuffle keeps under a TaskManager's {@code io.tmp.dirs}. */
public record ClusterFiles(Path directory) {
    private static final String SPILLWAY_FOLDER = "spillway-store-";
    private static final String FLINK_FOLDER = "flink-netty-shuffle-";

    public List<File> ofSpillway() {
        return filesIn(SPILLWAY_FOLDER).filter(file -> file.getName().endsWith(".spill")).toList();
    }

    /** With what was fetched from the remote folder. */
    public List<File> ofSpillwayWithFetched() {
        return filesIn(SPILLWAY_FOLDER).filter(file -> !file.getName().endsWith(".probe")).toList();
    }

    public List<File> ofFlink() {
        return filesIn(FLINK_FOLDER).toList();
    }

    public List<File> all() {
        return Stream.concat(ofSpillway().stream(), ofFlink().stream()).toList();
    }

    public File largestOfSpillway() {
        return ofSpillway().stream().max(Comparator.comparingLong(File::length)).orElseThrow();
    }

    /** The disk blocks that the files hold. Java cannot see holes, so this asks {@code du}. */
    public long allocatedBytes() throws IOException {
        List<File> files = all();
        if (files.isEmpty()) {
            return 0;
        }
        List<String> command = new ArrayList<>(List.of("du", "-k"));
        files.forEach(file -> command.add(file.getPath()));
        // It complains of files that were deleted since the listing, which rightly count as 0.
        Process du =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
        try (var lines = du.inputReader(UTF_8)) {
            return 1024
                    * lines.lines()
                            .mapToLong(
                                    line -> Long.parseLong(line.substring(0, line.indexOf('\t'))))
                            .sum();
        }
    }

    /** Flips one bit in the middle of a file. */
    public static void flipBit(File file) throws IOException {
        try (RandomAccessFile bytes = new RandomAccessFile(file, "rw")) {
            long middle = bytes.length() / 2;
            bytes.seek(middle);
            int original = bytes.read();
            bytes.seek(middle);
            bytes.write(original ^ 1);
        }
    }

    private Stream<File> filesIn(String folderPrefix) {
        return children(directory.toFile())
                .filter(folder -> folder.getName().startsWith(folderPrefix))
                .flatMap(ClusterFiles::children);
    }

    private static Stream<File> children(File folder) {
        File[] children = folder.listFiles();
        return children == null ? Stream.empty() : Stream.of(children);
    }
}
