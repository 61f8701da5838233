package io.spillway.testkit.spi;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What the operating system shows of the shuffle files under one directory. */
public record ShuffleFiles(Path directory) {
    /** The files that hold partitions, whichever shuffle wrote them. */
    public List<Path> list() {
        List<Path> found = new ArrayList<>();
        collect(directory.toFile(), found);
        found.sort(null);
        return found;
    }

    /** The sum of the files' lengths. */
    public long bytes() {
        return list().stream().mapToLong(file -> file.toFile().length()).sum();
    }

    /** This process's descriptors of such files, deleted ones included. Linux only. */
    public List<String> descriptors() {
        try (Stream<Path> links = Files.list(Path.of("/proc/self/fd"))) {
            return links.map(ShuffleFiles::target).filter(this::mentionsShuffleFile).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** This process's memory mappings of such files, deleted ones included. Linux only. */
    public List<String> mappings() {
        try (Stream<String> lines = Files.lines(Path.of("/proc/self/maps"))) {
            return lines.filter(this::mentionsShuffleFile).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Whether every file is gone, and nothing in this process keeps its blocks on the disk. */
    public boolean areGone() {
        return list().isEmpty() && descriptors().isEmpty() && mappings().isEmpty();
    }

    private static String target(Path descriptor) {
        try {
            return Files.readSymbolicLink(descriptor).toString();
        } catch (NoSuchFileException closedMeanwhile) {
            return "";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private boolean mentionsShuffleFile(String text) {
        return text.contains(directory + File.separator)
                && isShuffleFile(text.substring(text.lastIndexOf(File.separatorChar) + 1));
    }

    private static boolean isShuffleFile(String name) {
        return name.contains(".spill") || name.contains(".channel");
    }

    // Unlike Files.walk, java.io.File takes no offence at a file that is deleted meanwhile.
    private static void collect(File entry, List<Path> found) {
        File[] children = entry.listFiles();
        if (children != null) {
            for (File child : children) {
                collect(child, found);
            }
        } else if (isShuffleFile(entry.getName())) {
            found.add(entry.toPath());
        }
    }
}
