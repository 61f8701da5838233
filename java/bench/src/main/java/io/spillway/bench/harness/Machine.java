package io.spillway.bench.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.runtime.util.EnvironmentInformation;

/** What a reader needs to know of where figures were measured. */
public final class Machine {
    public static final int CORES = Runtime.getRuntime().availableProcessors();

    private Machine() {}

    public static String describe(Path directory) throws IOException {
        String processor =
                Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
                        .filter(line -> line.startsWith("model name"))
                        .map(line -> line.substring(line.indexOf(':') + 1).trim())
                        .findFirst()
                        .orElse(System.getProperty("os.arch"));
        return String.format(
                "Flink %s, Java %s, Linux %s, %s, %s cores of %s.",
                EnvironmentInformation.getVersion(),
                System.getProperty("java.version"),
                System.getProperty("os.version"),
                Files.getFileStore(directory).type(),
                CORES,
                processor);
    }
}
