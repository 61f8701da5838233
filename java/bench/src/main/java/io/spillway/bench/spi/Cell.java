package io.spillway.bench.spi;

import io.spillway.bench.harness.Names;
import java.util.Locale;

/** One situation in which contenders are compared. */
record Cell(DataKind data, int subpartitions, Channels channels, Cache cache, Mode mode) {
    enum Channels {
        LOCAL,
        REMOTE
    }

    /** Whether the page cache still holds the shuffle's files when reading begins. */
    enum Cache {
        WARM,
        COLD
    }

    static final int HEADLINE_SUBPARTITIONS = 1000;
    static final int LEAST_GATES = 16;

    Cell {
        if (subpartitions < LEAST_GATES || subpartitions > 32_768) {
            throw new IllegalArgumentException("A run needs 16 to 32768 subpartitions");
        }
    }

    static Cell headline(DataKind data) {
        return new Cell(data, HEADLINE_SUBPARTITIONS, Channels.LOCAL, Cache.WARM, Mode.IDLE);
    }

    Cell withSubpartitions(int count) {
        return new Cell(data, count, channels, cache, mode);
    }

    Cell in(Mode other) {
        return new Cell(data, subpartitions, channels, cache, other);
    }

    Cell remote() {
        return new Cell(data, subpartitions, Channels.REMOTE, cache, mode);
    }

    Cell cold() {
        return new Cell(data, subpartitions, channels, Cache.COLD, mode);
    }

    /** Enough for each reader to have one, as far as the subpartitions go. */
    int gates() {
        return Math.min(subpartitions, Math.max(LEAST_GATES, mode.tasks));
    }

    String label() {
        return String.format(
                Locale.ROOT,
                "%s, %d, %s%s, %s",
                Names.of(data),
                subpartitions,
                Names.of(channels),
                cache == Cache.WARM ? "" : ", cold",
                Names.of(mode));
    }
}
