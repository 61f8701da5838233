package io.spillway.testkit.cluster;

import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.configuration.GlobalConfiguration;

/**
 * A JobManager, a TaskManager or a client, with a {@code conf/}, {@code lib/} and log of its own.
 */
public final class FlinkProcess {
    private final Path directory;
    private final Path log;
    private final Process process;

    FlinkProcess(String script, List<String> arguments, NodeSpec spec, Path directory)
            throws IOException {
        Path distribution = NodeSpec.suppliedPath("flink.home");
        List<String> command = new ArrayList<>(spec.launcher());
        command.add(distribution.resolve("bin").resolve(script).toString());
        command.addAll(arguments);
        this.directory = directory;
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

    /** Where its {@code conf/} and {@code lib/} are. */
    public Path directory() {
        return directory;
    }

    /** The way to a path as this process sees it, if it has mounts of its own. Linux only. */
    public Path seenFromInside(Path absolute) {
        return Path.of("/proc/" + process.pid() + "/root" + absolute);
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public int awaitExit() throws InterruptedException {
        return process.waitFor();
    }

    /** Completes with the exit code. */
    public CompletableFuture<Integer> onExit() {
        return process.isAlive()
                ? process.onExit().thenApply(Process::exitValue)
                : CompletableFuture.completedFuture(process.exitValue());
    }

    /** Sends SIGTERM, and waits for the end. */
    public void terminate() throws InterruptedException {
        process.destroy();
        process.waitFor();
    }

    /** Sends SIGKILL, and waits for the end. */
    public void kill() {
        List<ProcessHandle> helpersOfTheScript = process.descendants().toList();
        process.destroyForcibly().onExit().join();
        helpersOfTheScript.forEach(ProcessHandle::destroyForcibly);
    }

    /** Sends SIGSTOP. The process keeps its sockets, and answers on none. */
    public void freeze() throws IOException, InterruptedException {
        signal("STOP");
    }

    public void thaw() throws IOException, InterruptedException {
        signal("CONT");
    }

    private void signal(String name) throws IOException, InterruptedException {
        String command = "kill -" + name + " " + process.pid();
        if (new ProcessBuilder("sh", "-c", command).start().waitFor() != 0) {
            throw new IOException(command + " has failed");
        }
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
        for (String logging : List.of("log4j-console.properties", "log4j-cli.properties")) {
            Files.copy(stock.resolve(logging), conf.resolve(logging));
        }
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
