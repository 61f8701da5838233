package io.spillway.flink;

import io.spillway.Codec;
import io.spillway.ReadMode;
import io.spillway.ReleasePolicy;
import io.spillway.RemotePolicy;
import io.spillway.flink.config.Options;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;

/** Spillway's options. A job may set the release policy, the codec and whether it is copied. */
public final class SpillwayOptions {
    /** When a partition's disk space goes back. */
    public static final ConfigOption<ReleasePolicy> RELEASE_POLICY = Options.RELEASE_POLICY;

    /** How data is encoded. */
    public static final ConfigOption<Codec> CODEC = Options.CODEC;

    /** How files are read. */
    public static final ConfigOption<ReadMode> READ_MODE = Options.READ_MODE;

    /** The most shuffle data that one TaskManager keeps on disk. */
    public static final ConfigOption<MemorySize> DISK_MAX_SIZE = Options.DISK_MAX_SIZE;

    /** Where partitions are copied, so that they outlive their TaskManager. */
    public static final ConfigOption<String> REMOTE_DIR = Options.REMOTE_DIR;

    /** Whether all go there, or only those that do not fit the disk. */
    public static final ConfigOption<RemotePolicy> REMOTE_POLICY = Options.REMOTE_POLICY;

    /** Whether partitions are copied there. */
    public static final ConfigOption<Boolean> REMOTE_ENABLED = Options.REMOTE_ENABLED;

    private SpillwayOptions() {}
}
