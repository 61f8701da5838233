package io.spillway.flink.config;

import static org.apache.flink.configuration.ConfigOptions.key;

import io.spillway.Codec;
import io.spillway.ReadMode;
import io.spillway.ReleasePolicy;
import io.spillway.RemotePolicy;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;

/** Spillway's options. */
@Internal
public final class Options {
    public static final ConfigOption<ReleasePolicy> RELEASE_POLICY =
            key("spillway.release-policy")
                    .enumType(ReleasePolicy.class)
                    .defaultValue(ReleasePolicy.SCHEDULER)
                    .withDescription(
                            "When a partition's disk space goes back. Any value but 'scheduler' needs a restart strategy.");

    public static final ConfigOption<Codec> CODEC =
            key("spillway.codec")
                    .enumType(Codec.class)
                    .defaultValue(Codec.AUTO)
                    .withDescription(
                            "How data is encoded. If unset, it follows the choice of Flink's own shuffle compression.");

    public static final ConfigOption<ReadMode> READ_MODE =
            key("spillway.read-mode")
                    .enumType(ReadMode.class)
                    .defaultValue(ReadMode.PREAD)
                    .withDescription("How files are read.");

    public static final ConfigOption<MemorySize> DISK_MAX_SIZE =
            key("spillway.disk.max-size")
                    .memoryType()
                    .noDefaultValue()
                    .withDescription(
                            "The most shuffle data that one TaskManager keeps on disk. More goes to spillway.remote.dir, or else fails its task.");

    public static final ConfigOption<String> REMOTE_DIR =
            key("spillway.remote.dir")
                    .stringType()
                    .noDefaultValue()
                    .withDescription(
                            "A folder on any of Flink's file systems. Blocking partitions go there, by spillway.remote.policy.");

    public static final ConfigOption<RemotePolicy> REMOTE_POLICY =
            key("spillway.remote.policy")
                    .enumType(RemotePolicy.class)
                    .defaultValue(RemotePolicy.DURABLE)
                    .withDescription(
                            "Whether every partition goes to spillway.remote.dir, or only what does not fit the disk.");

    public static final ConfigOption<Boolean> REMOTE_ENABLED =
            key("spillway.remote.enabled")
                    .booleanType()
                    .defaultValue(true)
                    .withDescription("Whether partitions are copied to spillway.remote.dir.");

    public static final ConfigOption<Boolean> REMOTE_ENCRYPTION =
            key("spillway.remote.encryption")
                    .booleanType()
                    .defaultValue(true)
                    .withDescription(
                            "Whether copies are encrypted, with a key for each run of a job.");

    public static final List<ConfigOption<?>> ALL =
            List.of(
                    RELEASE_POLICY,
                    CODEC,
                    READ_MODE,
                    DISK_MAX_SIZE,
                    REMOTE_DIR,
                    REMOTE_POLICY,
                    REMOTE_ENABLED,
                    REMOTE_ENCRYPTION);

    /** A job may set the others. */
    public static final List<ConfigOption<?>> OF_THE_CLUSTER =
            List.of(READ_MODE, DISK_MAX_SIZE, REMOTE_DIR, REMOTE_POLICY, REMOTE_ENCRYPTION);

    private Options() {}
}
