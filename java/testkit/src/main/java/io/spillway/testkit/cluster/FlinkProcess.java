package io.spillway.testkit.cluster;

import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.configuration.GlobalConfiguration;

/** A JobManager or a TaskManager, with a {@code conf/}, {@code lib/} and log of its own. */
public final class FlinkProcess {
    private final Path log;
    private final Process process;

    FlinkProcess(String script, NodeSpec spec, Path directory) throws IOException {
        Path distribution = NodeSpec.suppliedPath("flink.home");
        List<String> command = new ArrayList<>(spec.launcher());
        // In the foreground the script becomes the JVM, so stopping it needs no search by name.
        command.addAll(
                List.of(
                        distribution.resolve("bin").resolve(script).toString(),
                        "start-foreground"));
        log = directory.resolve("output.log");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile());
        Map<String, String> variables = builder.environment();
        variables.put("JAVA_HOME", System.getProperty("java.home"));
        variables.put(
                "FLINK_CONF_DIR", writeConf(distribution, spec.settings(), directory).toString());
        variables.put("FLINK_LIB_DIR", linkLib(distribution, spec.jars(), directory).toString());
        variables.put("FLINK_LOG_DIR", directory.toString());
        variables.put("FLINK_PID_DIR", directory.toString());
        process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public int awaitExit() throws InterruptedException {
        return process.waitFor();
    }

    /** Sends SIGKILL, and waits for the end. */
    public void kill() {
        List<ProcessHandle> helpersOfTheScript = process.descendants().toList();
        process.destroyForcibly().onExit().join();
        helpersOfTheScript.forEach(ProcessHandle::destroyForcibly);
    }

    public String log() throws IOException {
        return Files.readString(log);
    }

    /** The most that the process has had in memory so far, by the kernel's count. Linux only. */
    public long peakResidentBytes() throws IOException {
        try (Stream<String> status = Files.lines(Path.of("/proc/" + process.pid() + "/status"))) {
            String peak =
                    status.filter(line -> line.startsWith("VmHWM:")).findFirst().orElseThrow();
            return 1024 * Long.parseLong(peak.replaceAll("\\D", ""));
        }
    }

    private static Path writeConf(Path distribution, Settings settings, Path directory)
            throws IOException {
        Path stock = distribution.resolve("conf");
        Path conf = Files.createDirectory(directory.resolve("conf"));
        Files.copy(
                stock.resolve("log4j-console.properties"),
                conf.resolve("log4j-console.properties"));
        Map<String, String> options =
                GlobalConfiguration.loadConfiguration(stock.toString()).toMap();
        options.putAll(settings.toMap());
        Files.write(
                conf.resolve("config.yaml"),
                options.entrySet().stream()
                        .map(option -> option.getKey() + ": " + option.getValue())
                        .sorted()
                        .toList());
        return conf;
    }

    private static Path linkLib(Path distribution, List<Path> extraJars, Path directory)
            throws IOException {
        Path lib = Files.createDirectory(directory.resolve("lib"));
        try (Stream<Path> stock = Files.list(distribution.resolve("lib"))) {
            for (Path jar : Stream.concat(stock, extraJars.stream()).toList()) {
                Files.createSymbolicLink(lib.resolve(jar.getFileName()), jar.toRealPath());
            }
        }
        return lib;
    }
}
