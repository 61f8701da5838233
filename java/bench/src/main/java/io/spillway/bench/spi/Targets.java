package io.spillway.bench.spi;

import static io.spillway.bench.spi.Contender.AUTO;
import static io.spillway.bench.spi.Contender.AUTO_TUNED;
import static io.spillway.bench.spi.Contender.FAST;
import static io.spillway.bench.spi.Contender.FLINK;
import static io.spillway.bench.spi.Contender.FLINK_NONE;
import static io.spillway.bench.spi.Contender.FLINK_TUNED;
import static io.spillway.bench.spi.Contender.FLINK_ZSTD;
import static io.spillway.bench.spi.Contender.MMAP;
import static io.spillway.bench.spi.Contender.SMALL;
import static io.spillway.bench.spi.MarkdownTable.number;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The project's targets, each beside what was measured. One that no cell tested is left out. */
final class Targets {
    private enum Figure {
        WALL("speed, wall"),
        CPU("speed, CPU"),
        BYTES("bytes on disk"),
        MEMORY("peak memory");

        final String label;

        Figure(String label) {
            this.label = label;
        }

        boolean isSpeed() {
            return this == WALL || this == CPU;
        }
    }

    private record Group(String name, List<Cell> cells) {
        static Group of(String name, List<DataKind> kinds) {
            return new Group(name, kinds.stream().map(Cell::headline).toList());
        }
    }

    private static final List<DataKind> REAL_DATA =
            Stream.concat(Plan.REAL_ROWS.stream(), Plan.REAL_TUPLES.stream()).toList();

    private final Results results;
    private final MarkdownTable table =
            new MarkdownTable("contender", "cells", "figure", "target", "measured", "met");

    private Targets(Results results) {
        this.results = results;
    }

    static String render(Results results) {
        Targets targets = new Targets(results);
        targets.addAll();
        return targets.table.render();
    }

    private void addAll() {
        Group headline = Group.of("lineitem, keys, longs", Plan.HEADLINE_DATA);
        mean(AUTO, FLINK, headline, Figure.WALL, 4);
        mean(AUTO, FLINK, headline, Figure.BYTES, 0.55);
        for (DataKind data : List.of(DataKind.LINEITEM, DataKind.KEYS)) {
            single(AUTO, FLINK_ZSTD, Cell.headline(data), Figure.WALL, 5);
            single(AUTO, FLINK_ZSTD, Cell.headline(data), Figure.BYTES, 0.9);
        }
        Group real = Group.of("real data, rows and tuples", REAL_DATA);
        mean(AUTO, FLINK, real, Figure.WALL, 2.5);
        mean(AUTO, FLINK, real, Figure.BYTES, 0.75);
        Plan.TEXT_DATA.forEach(data -> text(Cell.headline(data)));
        mean(FAST, FLINK, headline, Figure.WALL, 4.5);
        for (Group rows : List.of(headline, Group.of("real data, rows", Plan.REAL_ROWS))) {
            mean(SMALL, FLINK_ZSTD, rows, Figure.WALL, 2);
            mean(SMALL, FLINK_ZSTD, rows, Figure.BYTES, 0.8);
        }
        Group remote =
                new Group(
                        headline.name() + ", remote",
                        headline.cells().stream().map(Cell::remote).toList());
        mean(AUTO, FLINK, remote, Figure.WALL, 2.5);
        worst(FAST, FLINK_NONE, Figure.WALL, 1);
        worst(SMALL, FLINK_ZSTD, Figure.WALL, 1.5);
        worst(SMALL, FLINK_ZSTD, Figure.BYTES, 1);
        for (Contender ours : List.of(AUTO, MMAP)) {
            worst(ours, FLINK, Figure.WALL, 1);
            worst(ours, FLINK, Figure.BYTES, 1.02);
            worst(ours, FLINK, Figure.MEMORY, 1);
        }
        worst(AUTO_TUNED, FLINK_TUNED, Figure.WALL, 1);
        worst(AUTO_TUNED, FLINK_TUNED, Figure.BYTES, 1.02);
        worst(AUTO_TUNED, FLINK_TUNED, Figure.MEMORY, 1);
    }

    private void single(Contender ours, Contender peer, Cell cell, Figure figure, double target) {
        ratio(ours, peer, cell, figure)
                .ifPresent(ratio -> add(ours, peer, cell.label(), figure, target, ratio));
    }

    /** Text may be faster, or a little less so and smaller. */
    private void text(Cell cell) {
        boolean isSmaller =
                ratio(AUTO, FLINK, cell, Figure.BYTES).filter(bytes -> bytes <= 0.85).isPresent();
        single(AUTO, FLINK, cell, Figure.WALL, isSmaller ? 1.5 : 1.8);
        single(AUTO, FLINK, cell, Figure.BYTES, isSmaller ? 0.85 : 1.02);
    }

    private void mean(Contender ours, Contender peer, Group group, Figure figure, double target) {
        mean(ours, peer, group, figure)
                .ifPresent(mean -> add(ours, peer, "mean: " + group.name(), figure, target, mean));
    }

    private Optional<Double> mean(Contender ours, Contender peer, Group group, Figure figure) {
        List<Double> ratios =
                group.cells().stream()
                        .flatMap(cell -> ratio(ours, peer, cell, figure).stream())
                        .toList();
        return ratios.size() < group.cells().size()
                ? Optional.empty()
                : Optional.of(
                        Math.exp(ratios.stream().mapToDouble(Math::log).sum() / ratios.size()));
    }

    /** One line for each kind that compresses, and their mean. */
    static String renderKinds(Results results) {
        Targets targets = new Targets(results);
        List<DataKind> kinds =
                Stream.of(Plan.HEADLINE_DATA, REAL_DATA, Plan.TEXT_DATA)
                        .flatMap(List::stream)
                        .toList();
        List<Group> lines = new ArrayList<>();
        kinds.forEach(kind -> lines.add(Group.of(Names.of(kind), List.of(kind))));
        lines.add(Group.of("**geometric mean**", kinds));
        MarkdownTable table =
                new MarkdownTable("data", "speed, wall", "speed, CPU", "bytes on disk");
        for (Group line : lines) {
            List<String> cells =
                    Stream.of(Figure.WALL, Figure.CPU, Figure.BYTES)
                            .flatMap(figure -> targets.mean(AUTO, FLINK, line, figure).stream())
                            .map(ratio -> number(ratio, 2) + "×")
                            .toList();
            if (!cells.isEmpty()) {
                table.add(line.name(), cells.get(0), cells.get(1), cells.get(2));
            }
        }
        return table.render();
    }

    private void worst(Contender ours, Contender peer, Figure figure, double target) {
        record Measured(Cell cell, double ratio) {}
        List<Measured> all =
                results.cells().stream()
                        .flatMap(
                                cell ->
                                        ratio(ours, peer, cell, figure)
                                                .map(ratio -> new Measured(cell, ratio))
                                                .stream())
                        .sorted(Comparator.comparingDouble(Measured::ratio))
                        .toList();
        if (!all.isEmpty()) {
            Measured worst = all.get(figure.isSpeed() ? 0 : all.size() - 1);
            String scope = "worst of " + all.size() + ": " + worst.cell().label();
            add(ours, peer, scope, figure, target, worst.ratio());
        }
    }

    /** A speed is the peer's time over ours; a size is ours over the peer's. */
    private Optional<Double> ratio(Contender ours, Contender peer, Cell cell, Figure figure) {
        return switch (figure) {
            case WALL -> results.ratio(cell, Measurement::wallSeconds, peer, ours);
            case CPU -> results.ratio(cell, Measurement::cpuSeconds, peer, ours);
            case BYTES -> results.ratio(cell, Measurement::diskBytes, ours, peer);
            case MEMORY -> results.ratio(cell, Measurement::peakMemoryBytes, ours, peer);
        };
    }

    private void add(
            Contender ours,
            Contender peer,
            String scope,
            Figure figure,
            double target,
            double measured) {
        boolean met = figure.isSpeed() ? measured >= target : measured <= target;
        table.add(
                Names.of(ours) + " against " + Names.of(peer),
                scope,
                figure.label,
                (figure.isSpeed() ? "≥ " : "≤ ") + number(target, 2) + "×",
                number(measured, 2) + "×",
                met ? "yes" : "**no**");
    }
}
