package io.spillway.testkit.jobs;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.configuration.Configuration;

/** An immutable set of Flink options, spelled as in {@code config.yaml}. */
public final class Settings {
    /** No option set, and so Flink's own shuffle. */
    public static final Settings DEFAULTS = new Settings(Map.of());

    /** The one option that switches Spillway on. */
    public static final Settings SPILLWAY =
            DEFAULTS.with(
                    "shuffle-service-factory.class",
                    "io.spillway.flink.SpillwayShuffleServiceFactory");

    private final Map<String, String> options;

    private Settings(Map<String, String> options) {
        this.options = Map.copyOf(options);
    }

    /** Spillway with the given release policy. */
    public static Settings releasePolicy(String policy) {
        return SPILLWAY.with("spillway.release-policy", policy);
    }

    /** A restart strategy that gives up after so many restarts. */
    public static Settings restarts(int attempts) {
        return DEFAULTS.with("restart-strategy.type", "fixed-delay")
                .with("restart-strategy.fixed-delay.attempts", attempts)
                .with("restart-strategy.fixed-delay.delay", "10ms");
    }

    public Settings with(String key, Object value) {
        return with(new Settings(Map.of(key, value.toString())));
    }

    public Settings with(Settings overrides) {
        Map<String, String> merged = new HashMap<>(options);
        merged.putAll(overrides.options);
        return new Settings(merged);
    }

    public Map<String, String> toMap() {
        return options;
    }

    public Configuration toConfiguration() {
        return Configuration.fromMap(options);
    }
}
