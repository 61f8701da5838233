package io.spillway.bench.jobs;

import io.spillway.bench.harness.Machine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where the benchmarks' results go, and how they are put. */
final class Reports {
    static final Path DIRECTORY = Path.of("target", "bench");
    static final double MIB = 1 << 20;

    private Reports() {}

    static void write(String name, Path shuffleDirectory, String markdown, String svg)
            throws IOException {
        String text = Machine.describe(shuffleDirectory) + "\n\n" + markdown;
        Path table =
                Files.writeString(Files.createDirectories(DIRECTORY).resolve(name + ".md"), text);
        Path plot = Files.writeString(DIRECTORY.resolve(name + ".svg"), svg);
        System.out.println("\n" + text + "\nWrote " + table + " and " + plot);
    }

    /** A wrong result makes any figure worthless, so it ends the benchmark. */
    static void requireSame(Object expected, Object actual, String contender) {
        if (!expected.equals(actual)) {
            throw new IllegalStateException(contender + " gave " + actual + ", not " + expected);
        }
    }
}
