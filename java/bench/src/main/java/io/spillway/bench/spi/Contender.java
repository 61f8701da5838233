package io.spillway.bench.spi;

import static java.util.Objects.requireNonNull;

import io.spillway.bench.harness.Names;
import io.spillway.testkit.spi.NodeOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.util.MathUtils;

/** A shuffle with its settings. Whatever is not set here has its default. */
public enum Contender {
    FLINK,
    FLINK_NONE,
    FLINK_ZSTD,
    /** Flink with the write memory that its documentation advises for large batch jobs. */
    FLINK_TUNED,
    AUTO,
    FAST,
    SMALL,
    NONE,
    /** Spillway's {@code auto} codec, read through a mapping. */
    MMAP,
    /** Spillway's {@code auto} codec with the memory of {@link #FLINK_TUNED}. */
    AUTO_TUNED,
    /** The limit: plain file I/O of as many bytes as {@link #AUTO} stores. */
    PLAIN;

    private static final String FLINK_CODEC = "taskmanager.network.compression.codec";
    private static final String CODEC = "spillway.codec";
    private static final int WRITERS_PER_POOL = 4;

    public NodeOptions options() {
        return switch (this) {
            case FLINK -> NodeOptions.flink();
            case FLINK_NONE -> NodeOptions.flink().with(FLINK_CODEC, "NONE");
            case FLINK_ZSTD -> NodeOptions.flink().with(FLINK_CODEC, "ZSTD");
            case FLINK_TUNED -> tuned(NodeOptions.flink());
            case AUTO -> NodeOptions.spillway();
            case FAST, SMALL, NONE -> NodeOptions.spillway().with(CODEC, Names.of(this));
            case MMAP -> NodeOptions.spillway().with("spillway.read-mode", "mmap");
            case AUTO_TUNED -> tuned(NodeOptions.spillway());
            case PLAIN -> throw new IllegalStateException("Plain file I/O needs no shuffle");
        };
    }

    /**
     * With the network memory of one more TaskManager for each four writers after the first four.
     */
    public NodeOptions options(int writers) {
        NodeOptions options = options();
        MemorySize pool =
                MemorySize.parse(requireNonNull(options.values().get(NodeOptions.NETWORK_MEMORY)));
        int pools = MathUtils.divideRoundUp(writers, WRITERS_PER_POOL);
        return options.with(NodeOptions.NETWORK_MEMORY, pool.multiply(pools));
    }

    public boolean isFlink() {
        return name().startsWith(FLINK.name());
    }

    /** The contender whose figures this one's are divided by. */
    public Contender baseline() {
        return this == AUTO_TUNED ? FLINK_TUNED : FLINK;
    }

    /** The network pool grows too, so that it holds the 64 MiB of each of several writers. */
    private static NodeOptions tuned(NodeOptions options) {
        return options.with(NodeOptions.MIN_WRITE_BUFFERS, 2048)
                .with(NodeOptions.NETWORK_MEMORY, "320m");
    }
}
