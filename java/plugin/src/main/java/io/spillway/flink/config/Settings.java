package io.spillway.flink.config;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.spillway.Codec;
import io.spillway.ReadMode;
import io.spillway.ReleasePolicy;
import io.spillway.RemotePolicy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.runtime.taskmanager.NettyShuffleEnvironmentConfiguration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The values of {@link Options}. The constructor is the one judge of whether they are valid, for
 * start-up and for {@code check}. It asks no disk and no store.
 */
@Internal
public final class Settings {
    private static final Logger LOG = LoggerFactory.getLogger(Settings.class);

    /** Anything smaller is most likely a number whose unit was forgotten. */
    private static final MemorySize MIN_QUOTA = MemorySize.ofMebiBytes(1);

    /** A size as Kubernetes spells it, such as 250Gi. */
    private static final Pattern BINARY_SIZE = Pattern.compile("(?i)\\s*(\\d+)\\s*([kmgt])ib?\\s*");

    public final ReleasePolicy releasePolicy;
    public final ReadMode readMode;
    public final long maxDiskBytes;
    public final Optional<String> remoteDir;
    public final Optional<RemotePolicy> remotePolicy;
    public final boolean wantsCopies;

    /** One line for each option that has no effect. */
    public final List<String> warnings;

    private final Optional<Codec> codec;
    private final Configuration configuration;

    public Settings(Configuration configuration) {
        this.configuration = configuration;
        List<String> ignored = new ArrayList<>(warningsFor(configuration));
        ignored.addAll(warningsFor(System.getProperties(), configuration));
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
            ignored.add(needsRemoteDir(Options.REMOTE_ENABLED));
        }
        remotePolicy = read(configuration, Options.REMOTE_POLICY);
        if (remotePolicy.isPresent() && remoteDir.isEmpty()) {
            ignored.add(needsRemoteDir(Options.REMOTE_POLICY));
        }

        if (read(configuration, Options.REMOTE_ENCRYPTION).isPresent() && remoteDir.isEmpty()) {
            ignored.add(needsRemoteDir(Options.REMOTE_ENCRYPTION));
        }
        maxDiskBytes =
                read(configuration, Options.DISK_MAX_SIZE)
                        .map(MemorySize::getBytes)
                        .orElse(Long.MAX_VALUE);
        warnings = List.copyOf(ignored);
        warnings.forEach(LOG::warn);
    }

    boolean hasKey(String key) {
        return configuration.containsKey(key);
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
        Optional<T> value;
        try {
            value = configuration.getOptional(option);
        } catch (IllegalArgumentException failure) {
            throw badValue(configuration, option, failure);
        }
        if (option.equals(Options.DISK_MAX_SIZE)
                && value.filter(size -> MIN_QUOTA.compareTo((MemorySize) size) > 0).isPresent()) {
            throw badValue(configuration, option, null);
        }
        return value;
    }

    private static IllegalConfigurationException badValue(
            Configuration configuration, ConfigOption<?> option, @Nullable Throwable cause) {
        String value = configuration.getString(option.key(), "");
        return new IllegalConfigurationException(
                "Invalid value '"
                        + value
                        + "' for "
                        + option.key()
                        + ". Allowed: "
                        + allowed(option)
                        + "."
                        + (option.equals(Options.DISK_MAX_SIZE) ? respelled(value) : ""),
                cause);
    }

    private static String respelled(String size) {
        Matcher binary = BINARY_SIZE.matcher(size);
        return binary.matches()
                ? " Flink spells this size "
                        + binary.group(1)
                        + binary.group(2).toLowerCase(Locale.ROOT)
                        + "b."
                : "";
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
        return option.equals(Options.REMOTE_DIR)
                ? "one URI"
                : "a size of 1mb or more, as a whole number with the unit mb, gb or tb, such as 200gb";
    }

    /** One line for each key that looks like Spillway's and is not. */
    public static List<String> warningsFor(Configuration configuration) {
        return UnknownKeys.in(configuration).stream()
                .map(UnknownKeys::warningFor)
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
}
