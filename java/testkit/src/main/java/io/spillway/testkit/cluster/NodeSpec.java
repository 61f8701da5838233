package io.spillway.testkit.cluster;

import io.spillway.testkit.jobs.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * How one process differs from a stock installation.
 *
 * @param jars what is added to its {@code lib/}
 * @param launcher a command that runs Flink's script, which may be empty
 */
public record NodeSpec(Settings settings, List<Path> jars, List<String> launcher) {
    public static final NodeSpec STOCK = new NodeSpec(Settings.DEFAULTS, List.of(), List.of());

    /** The whole installation of Spillway: one jar and one option. */
    public static NodeSpec spillway() {
        return STOCK.withJars(List.of(suppliedPath("spillway.jar"))).with(Settings.SPILLWAY);
    }

    /** A path that make passes as a system property. */
    public static Path suppliedPath(String property) {
        String path = System.getProperty(property);
        if (path == null) {
            throw new IllegalStateException(property + " is not set: run this through make");
        }
        return Path.of(path).toAbsolutePath();
    }

    public NodeSpec with(Settings overrides) {
        return new NodeSpec(settings.with(overrides), jars, launcher);
    }

    public NodeSpec withJars(List<Path> more) {
        return new NodeSpec(
                settings, Stream.concat(jars.stream(), more.stream()).toList(), launcher);
    }

    public NodeSpec launchedBy(List<String> command) {
        return new NodeSpec(settings, jars, command);
    }
}
