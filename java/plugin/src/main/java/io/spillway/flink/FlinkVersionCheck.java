package io.spillway.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.runtime.util.EnvironmentInformation;

/** Stops a jar on the wrong Flink at start-up, before a missing method fails some job. */
final class FlinkVersionCheck {
    private static final List<String> SUPPORTED = List.of("1.20", "2.0", "2.1", "2.2", "2.3");
    private static final Pattern MINOR_VERSION = Pattern.compile("\\d+\\.\\d+");

    private FlinkVersionCheck() {}

    static void run() {
        Properties build = new Properties();
        try (InputStream stream = FlinkVersionCheck.class.getResourceAsStream("build.properties")) {
            build.load(Objects.requireNonNull(stream, "the jar lacks build.properties"));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        check(
                EnvironmentInformation.getVersion(),
                build.getProperty("flink", ""),
                build.getProperty("spillway", ""));
    }

    static void check(String running, String builtFor, String spillwayVersion) {
        Matcher minor = MINOR_VERSION.matcher(running);
        // A Flink build that does not know its own version gets the benefit of the doubt.
        if (!minor.lookingAt() || minor.group().equals(builtFor)) {
            return;
        }
        String remedy =
                SUPPORTED.contains(minor.group())
                        ? "Replace it in lib/ with spillway-flink-"
                                + minor.group()
                                + "-"
                                + spillwayVersion
                                + ".jar."
                        : "Spillway "
                                + spillwayVersion
                                + " has jars for Flink "
                                + SUPPORTED
                                + " only.";
        throw new IllegalConfigurationException(
                "This Spillway jar is for Flink "
                        + builtFor
                        + ", and this is Flink "
                        + running
                        + ". "
                        + remedy);
    }
}
