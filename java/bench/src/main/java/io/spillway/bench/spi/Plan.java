package io.spillway.bench.spi;

import static io.spillway.bench.spi.Contender.AUTO;
import static io.spillway.bench.spi.Contender.AUTO_TUNED;
import static io.spillway.bench.spi.Contender.FAST;
import static io.spillway.bench.spi.Contender.FLINK;
import static io.spillway.bench.spi.Contender.FLINK_NONE;
import static io.spillway.bench.spi.Contender.FLINK_TUNED;
import static io.spillway.bench.spi.Contender.FLINK_ZSTD;
import static io.spillway.bench.spi.Contender.MMAP;
import static io.spillway.bench.spi.Contender.NONE;
import static io.spillway.bench.spi.Contender.PLAIN;
import static io.spillway.bench.spi.Contender.SMALL;
import static io.spillway.bench.spi.DataKind.KEYS;
import static io.spillway.bench.spi.DataKind.LINEITEM;
import static io.spillway.bench.spi.DataKind.LONGS;
import static io.spillway.bench.spi.DataKind.RANDOM;
import static io.spillway.bench.spi.DataKind.TEXT;

import io.spillway.bench.harness.Names;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Which contenders run in which cells. */
final class Plan {
    /** The SQL rows that have a mean of their own. */
    static final List<DataKind> HEADLINE_DATA = List.of(LINEITEM, KEYS, LONGS);

    private static final List<DataKind> REAL_ROWS =
            List.of(
                    DataKind.STORE_SALES,
                    DataKind.CATALOG_SALES,
                    DataKind.FLIGHTS,
                    DataKind.CITIES);
    private static final List<DataKind> REAL_TUPLES =
            List.of(
                    DataKind.STORE_SALES_TUPLES,
                    DataKind.CATALOG_SALES_TUPLES,
                    DataKind.FLIGHTS_TUPLES,
                    DataKind.CITIES_TUPLES);
    private static final List<DataKind> TEXT_DATA = List.of(TEXT, DataKind.JSON, DataKind.LOGS);

    /** The kinds of the overall mean. The others are made to find weak spots. */
    static final List<DataKind> MEAN_DATA =
            Stream.of(HEADLINE_DATA, REAL_ROWS, REAL_TUPLES, TEXT_DATA)
                    .flatMap(List::stream)
                    .toList();

    private static final List<DataKind> MIXED_DATA =
            List.of(DataKind.MIXED, DataKind.MIXED_HOT, DataKind.MIXED_REPEATS);

    private final Map<Cell, Set<Contender>> contenders = new LinkedHashMap<>();
    private final List<Mode> modes;

    Plan(List<Mode> modes) {
        this.modes = modes;
    }

    /** Every kind of data but the largest records, read locally. */
    static Plan headline(List<Mode> modes) {
        Plan plan = new Plan(modes);
        for (DataKind data : HEADLINE_DATA) {
            plan.compare(Cell.headline(data), FLINK_ZSTD, FAST, SMALL);
        }
        REAL_ROWS.forEach(data -> plan.compare(Cell.headline(data), FLINK_ZSTD, SMALL));
        REAL_TUPLES.forEach(data -> plan.compare(Cell.headline(data)));
        TEXT_DATA.forEach(data -> plan.compare(Cell.headline(data)));
        MIXED_DATA.forEach(data -> plan.compare(Cell.headline(data).withSubpartitions(16)));
        plan.compare(Cell.headline(RANDOM));
        plan.compare(Cell.headline(DataKind.FLOATS), FAST);
        plan.compare(Cell.headline(DataKind.SPARSE), FAST);
        return plan;
    }

    /**
     * Six kinds of data at every width and over Netty. The whole product of the dimensions would
     * take hours, so the others vary one at a time, on the kinds where they matter most.
     */
    static Plan full(List<Mode> modes) {
        Plan plan = headline(modes);
        HEADLINE_DATA.forEach(data -> plan.compare(Cell.headline(data), FLINK_NONE));
        for (DataKind data : List.of(LINEITEM, KEYS, LONGS, TEXT, RANDOM, DataKind.LARGE)) {
            Cell cell = Cell.headline(data);
            plan.compare(cell, PLAIN);
            plan.compare(cell.remote());
            plan.compare(cell.withSubpartitions(16));
            plan.compare(cell.withSubpartitions(10_000));
        }
        Cell rows = Cell.headline(LINEITEM);
        Cell random = Cell.headline(RANDOM);
        plan.compare(rows, NONE, MMAP, FLINK_TUNED, AUTO_TUNED);
        plan.compare(random, FLINK_NONE, NONE, MMAP);
        plan.compare(Cell.headline(TEXT), FLINK_ZSTD, FAST, SMALL);
        plan.compare(rows.withSubpartitions(16), FLINK_TUNED, AUTO_TUNED);
        plan.compare(rows.withSubpartitions(10_000).remote());
        plan.compare(rows.cold(), MMAP, PLAIN);
        plan.compare(rows.withSubpartitions(10_000).remote().cold());
        plan.compare(random.cold(), MMAP);
        return plan;
    }

    /** Adds the cell once for each mode. */
    void add(Cell cell, Collection<Contender> more) {
        for (Mode mode : modes) {
            contenders
                    .computeIfAbsent(cell.in(mode), absent -> EnumSet.noneOf(Contender.class))
                    .addAll(more);
        }
    }

    /** Cells of one kind of data are neighbours, so that it is generated once. */
    List<Cell> cells() {
        return contenders.keySet().stream().sorted(Comparator.comparing(Cell::data)).toList();
    }

    List<Contender> contendersIn(Cell cell) {
        return List.copyOf(Objects.requireNonNull(contenders.get(cell)));
    }

    int runsPerTurn() {
        return contenders.values().stream().mapToInt(Set::size).sum();
    }

    private void compare(Cell cell, Contender... besideTheDefaults) {
        add(cell, List.of(FLINK, AUTO));
        add(cell, List.of(besideTheDefaults));
    }

    /** Takes one kind's name, or {@code mean} or {@code all}. */
    static Stream<DataKind> kindsNamed(String name) {
        return switch (name) {
            case "all" -> Stream.of(DataKind.values());
            case "mean" -> MEAN_DATA.stream();
            default -> Stream.of(Names.parse(DataKind.class, name));
        };
    }
}
