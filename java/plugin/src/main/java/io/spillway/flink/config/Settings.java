package io.spillway.flink.config;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.spillway.Codec;
import io.spillway.ReadMode;
import io.spillway.ReleasePolicy;
import io.spillway.RemotePolicy;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Properties;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The values of {@link Options}, all checked at start-up. */
@Internal
public final class Settings {
    private static final Logger LOG = LoggerFactory.getLogger(Settings.class);

    private static final String PREFIX = "spillway.";
    private static final List<String> SYSTEM_PROPERTIES =
            List.of("spillway.library.path", "spillway.library.tmpdir");

    public final ReleasePolicy releasePolicy;
    public final ReadMode readMode;
    public final long maxDiskBytes;
    public final Optional<String> remoteDir;
    public final Optional<RemotePolicy> remotePolicy;
    public final boolean wantsCopies;
    private final Optional<Codec> codec;
    private final Configuration configuration;

    public Settings(Configuration configuration) {
        this.configuration = configuration;
        warningsFor(configuration).forEach(LOG::warn);
        warningsFor(System.getProperties(), configuration).forEach(LOG::warn);
        releasePolicy =
                read(configuration, Options.RELEASE_POLICY)
                        .orElse(Options.RELEASE_POLICY.defaultValue());
        readMode = read(configuration, Options.READ_MODE).orElse(Options.READ_MODE.defaultValue());
        codec = read(configuration, Options.CODEC);

        remoteDir =
                read(configuration, Options.REMOTE_DIR)
                        .map(String::strip)
                        .filter(dir -> !dir.isEmpty());
        Optional<Boolean> copies = read(configuration, Options.REMOTE_ENABLED);
        wantsCopies = copies.orElse(Options.REMOTE_ENABLED.defaultValue());
        if (copies.orElse(false) && remoteDir.isEmpty()) {
            LOG.warn(needsRemoteDir(Options.REMOTE_ENABLED));
        }
        remotePolicy = read(configuration, Options.REMOTE_POLICY);
        if (remotePolicy.isPresent() && remoteDir.isEmpty()) {
            LOG.warn(needsRemoteDir(Options.REMOTE_POLICY));
        }

        Optional<MemorySize> quota = read(configuration, Options.DISK_MAX_SIZE);
        maxDiskBytes = quota.map(MemorySize::getBytes).orElse(Long.MAX_VALUE);
        if (maxDiskBytes == 0) {
            throw badValue(configuration, Options.DISK_MAX_SIZE, null);
        }
    }

    static String needsRemoteDir(ConfigOption<?> option) {
        return "Ignoring "
                + option.key()
                + ", since the cluster has no "
                + Options.REMOTE_DIR.key()
                + ".";
    }

    /** Empty text if it has none. */
    Object valueOf(ConfigOption<?> option) {
        Object value = configuration.get(option);
        return value == null ? "" : value;
    }

    /** Spillway's own option if it is set, and else the nearest to Flink's compression. */
    public Codec codec(NettyShuffleEnvironmentConfiguration flink) {
        if (codec.isPresent()) {
            return codec.get();
        }
        String compression = String.valueOf(flink.getCompressionCodec());
        if (!flink.isBatchShuffleCompressionEnabled() || compression.equalsIgnoreCase("NONE")) {
            return Codec.NONE;
        }
        return compression.equalsIgnoreCase("ZSTD") ? Codec.SMALL : Options.CODEC.defaultValue();
    }

    /** An option's value as users write it. */
    public static String nameOf(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    static <T> Optional<T> read(Configuration configuration, ConfigOption<T> option) {
        try {
            return configuration.getOptional(option);
        } catch (IllegalArgumentException failure) {
            throw badValue(configuration, option, failure);
        }
    }

    private static IllegalConfigurationException badValue(
            Configuration configuration, ConfigOption<?> option, @Nullable Throwable cause) {
        String value = configuration.toMap().get(option.key());
        return new IllegalConfigurationException(
                "Invalid value '"
                        + value
                        + "' for "
                        + option.key()
                        + ". Allowed: "
                        + allowed(option)
                        + ".",
                cause);
    }

    /** The values of an option, in words. */
    private static String allowed(ConfigOption<?> option) {
        Object standard = option.defaultValue();
        if (standard instanceof Enum) {
            return Arrays.stream(((Enum<?>) standard).getDeclaringClass().getEnumConstants())
                    .map(Settings::nameOf)
                    .collect(joining(", "));
        }
        if (standard instanceof Boolean) {
            return "true, false";
        }
        return option.equals(Options.REMOTE_DIR) ? "one URI" : "a size above zero, such as 200gb";
    }

    /** One line for each key that looks like Spillway's and is not. */
    public static List<String> warningsFor(Configuration configuration) {
        List<String> known = Options.ALL.stream().map(ConfigOption::key).collect(toList());
        return configuration.keySet().stream()
                .filter(key -> key.regionMatches(true, 0, PREFIX, 0, PREFIX.length()))
                .filter(key -> !known.contains(key))
                .sorted()
                .map(
                        key ->
                                SYSTEM_PROPERTIES.contains(key)
                                        ? "Ignoring "
                                                + key
                                                + ", which is a system property. Pass it with -D in env.java.opts.taskmanager."
                                        : "Ignoring the unknown option "
                                                + key
                                                + ". Did you mean "
                                                + nearest(key, known)
                                                + "?")
                .collect(toList());
    }

    /** One line for each option that was given to Java, and not to Flink. */
    static List<String> warningsFor(Properties system, Configuration configuration) {
        return Options.ALL.stream()
                .filter(
                        option ->
                                system.containsKey(option.key()) && !configuration.contains(option))
                .map(
                        option ->
                                "Ignoring the system property "
                                        + option.key()
                                        + ". Set it in config.yaml.")
                .collect(toList());
    }

    private static String nearest(String key, List<String> known) {
        String typed = key.toLowerCase(Locale.ROOT);
        return known.stream()
                .max(comparingInt(candidate -> similarity(typed, candidate)))
                .orElseThrow();
    }

    /** The letters that both have in the same order count for, and the others against. */
    private static int similarity(String typed, String candidate) {
        int[][] shared = new int[typed.length() + 1][candidate.length() + 1];
        for (int i = 1; i <= typed.length(); i++) {
            for (int j = 1; j <= candidate.length(); j++) {
                shared[i][j] =
                        typed.charAt(i - 1) == candidate.charAt(j - 1)
                                ? shared[i - 1][j - 1] + 1
                                : Math.max(shared[i - 1][j], shared[i][j - 1]);
            }
        }
        // Keys of about one length tie, and the first in the list wins.
        return 2 * shared[typed.length()][candidate.length()] - candidate.length() / 2;
    }
}
