package io.spillway.flink;

import static org.apache.flink.configuration.ConfigOptions.key;

import io.spillway.Codec;
import io.spillway.ReadMode;
import io.spillway.ReleasePolicy;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;

/** Spillway's options. They belong to the cluster, not to a job. */
public final class SpillwayOptions {
    /** When a partition's disk space goes back. */
    public static final ConfigOption<ReleasePolicy> RELEASE_POLICY =
            key("spillway.release-policy")
                    .enumType(ReleasePolicy.class)
                    .defaultValue(ReleasePolicy.SCHEDULER)
                    .withDescription(
                            "When a partition's disk space goes back. Any value but 'scheduler' needs a restart strategy.");

    /** How data is encoded. */
    public static final ConfigOption<Codec> CODEC =
            key("spillway.codec")
                    .enumType(Codec.class)
                    .defaultValue(Codec.AUTO)
                    .withDescription(
                            "How data is encoded. If unset, it follows the choice of Flink's own shuffle compression.");

    /** How files are read. */
    public static final ConfigOption<ReadMode> READ_MODE =
            key("spillway.read-mode")
                    .enumType(ReadMode.class)
                    .defaultValue(ReadMode.PREAD)
                    .withDescription("How files are read.");

    /** The most shuffle data that one TaskManager keeps on disk. */
    public static final ConfigOption<MemorySize> DISK_MAX_SIZE =
            key("spillway.disk.max-size")
                    .memoryType()
                    .noDefaultValue()
                    .withDescription(
                            "The most shuffle data that one TaskManager keeps on disk. A task that would pass it fails.");

    static final List<ConfigOption<?>> ALL =
            List.of(RELEASE_POLICY, CODEC, READ_MODE, DISK_MAX_SIZE);

    private SpillwayOptions() {}
}
