package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Runs a program in a JVM of its own, with the tests' class path. */
final class Jvm {
    private final List<String> command = new ArrayList<>();
    private String classPath = System.getProperty("java.class.path");
    private String locale = "C.UTF-8";
    private long timeoutMinutes = 2;

    /** Standard output and standard error are joined. */
    static final class Result {
        final int status;
        final String output;

        private Result(int status, String output) {
            this.status = status;
            this.output = output;
        }

        /** Returns the output, after checking that neither the program nor the JVM objected. */
        String ofSuccess() {
            assertThat(status).as(output).isZero();
            assertThat(output).doesNotContainIgnoringCase("warning");
            return output;
        }

        String ofFailure() {
            assertThat(status).as(output).isOne();
            return output;
        }
    }

    Jvm(String... options) {
        this(Path.of(System.getProperty("java.home")), options);
    }

    Jvm(Path home, String... options) {
        command.add(home.resolve("bin/java").toString());
        command.addAll(List.of("-Xcheck:jni", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        command.add("--enable-native-access=ALL-UNNAMED");
        command.addAll(List.of(options));
    }

    Jvm under(List<String> wrapper) {
        command.addAll(0, wrapper);
        return this;
    }

    /** Lets the files of a folder hide the binding's own. */
    Jvm overriddenBy(Path folder) {
        classPath = folder + ":" + classPath;
        return this;
    }

    Jvm locale(String name) {
        locale = name;
        return this;
    }

    Jvm timeoutMinutes(long minutes) {
        timeoutMinutes = minutes;
        return this;
    }

    /** {@code main} is a class, or the path of a source file. */
    Result run(Object main, Object... arguments) throws IOException, InterruptedException {
        List<String> all = new ArrayList<>(command);
        all.addAll(List.of("-cp", classPath));
        all.add(main instanceof Class ? ((Class<?>) main).getName() : main.toString());
        List.of(arguments).forEach(argument -> all.add(argument.toString()));
        Path log = Files.createTempFile("spillway-test", ".log");
        ProcessBuilder builder =
                new ProcessBuilder(all).redirectErrorStream(true).redirectOutput(log.toFile());
        builder.environment().put("LC_ALL", locale);
        // glibc trims only its first arena in full, and the others would look like a leak.
        builder.environment().put("MALLOC_ARENA_MAX", "1");
        builder.environment().remove("JAVA_TOOL_OPTIONS");
        Process process = builder.start();
        try {
            boolean hasExited = process.waitFor(timeoutMinutes, TimeUnit.MINUTES);
            String output = new String(Files.readAllBytes(log), UTF_8);
            assertThat(hasExited).as("the JVM exits; it printed: %s", output).isTrue();
            return new Result(process.exitValue(), output);
        } finally {
            process.destroyForcibly();
            Files.delete(log);
        }
    }
}
