package io.spillway.testkit.spi;

import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.configuration.Configuration;

/** The Flink configuration of a {@link ShuffleNode}, as it would stand in {@code config.yaml}. */
public record NodeOptions(Map<String, String> values) {
    /** The size of the node's network buffer pool. */
    public static final String NETWORK_MEMORY = "taskmanager.memory.network.max";

    public static final String READ_MEMORY =
            "taskmanager.memory.framework.off-heap.batch-shuffle.size";
    public static final String SEGMENT_SIZE = "taskmanager.memory.segment-size";
    public static final String MIN_WRITE_BUFFERS = "taskmanager.network.sort-shuffle.min-buffers";

    private static final String FACTORY = "shuffle-service-factory.class";

    /** Flink's own shuffle, with the 128 MiB of network memory that a default TaskManager has. */
    public static NodeOptions flink() {
        return new NodeOptions(Map.of(NETWORK_MEMORY, "128m"));
    }

    /** The same with Spillway switched on. */
    public static NodeOptions spillway() {
        return flink().with(FACTORY, "io.spillway.flink.SpillwayShuffleServiceFactory");
    }

    public NodeOptions with(String key, Object value) {
        return with(Map.of(key, value.toString()));
    }

    public NodeOptions with(Map<String, String> more) {
        Map<String, String> merged = new TreeMap<>(values);
        merged.putAll(more);
        return new NodeOptions(merged);
    }

    Configuration toConfiguration() {
        return Configuration.fromMap(values);
    }
}
