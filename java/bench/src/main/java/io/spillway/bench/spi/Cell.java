package io.spillway.bench.spi;

import java.util.Locale;

/** One situation in which contenders are compared. */
record Cell(DataKind data, int subpartitions, Channels channels, int writers, Cache cache) {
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

    Cell {
        if (subpartitions < Workload.GATES || subpartitions > 32_768 || writers < 1) {
            throw new IllegalArgumentException(
                    "A run needs 16 to 32768 subpartitions, and at least one writer");
        }
    }

    static Cell headline(DataKind data) {
        return new Cell(data, HEADLINE_SUBPARTITIONS, Channels.LOCAL, 1, Cache.WARM);
    }

    Cell withSubpartitions(int count) {
        return new Cell(data, count, channels, writers, cache);
    }

    Cell withWriters(int count) {
        return new Cell(data, subpartitions, channels, count, cache);
    }

    Cell remote() {
        return new Cell(data, subpartitions, Channels.REMOTE, writers, cache);
    }

    Cell cold() {
        return new Cell(data, subpartitions, channels, writers, Cache.COLD);
    }

    String label() {
        return String.format(
                Locale.ROOT,
                "%s, %d, %s%s%s",
                Names.of(data),
                subpartitions,
                Names.of(channels),
                writers == 1 ? "" : ", " + writers + " writers",
                cache == Cache.WARM ? "" : ", cold");
    }
}
