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

import java.util.Comparator;
import java.util.List;
import java.util.Optional;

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
        for (DataKind data : List.of(DataKind.LINEITEM, DataKind.KEYS)) {
            Cell cell = Cell.headline(data);
            single(AUTO, FLINK, cell, Figure.WALL, 2);
            single(AUTO, FLINK, cell, Figure.BYTES, 1);
            single(AUTO, FLINK, cell, Figure.MEMORY, 1);
        }
        List<Cell> local = Plan.HEADLINE_DATA.stream().map(Cell::headline).toList();
        List<Cell> remote = local.stream().map(Cell::remote).toList();
        mean(AUTO, FLINK, local, Figure.WALL, 3);
        mean(AUTO, FLINK, local, Figure.CPU, 3);
        mean(AUTO, FLINK, local, Figure.BYTES, 0.85);
        mean(AUTO, FLINK, remote, Figure.WALL, 2.5);
        mean(AUTO, FLINK, remote, Figure.CPU, 2.5);
        mean(AUTO, FLINK, remote, Figure.BYTES, 0.85);
        mean(FAST, FLINK, local, Figure.WALL, 4);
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

    private void mean(
            Contender ours, Contender peer, List<Cell> cells, Figure figure, double target) {
        List<Double> ratios =
                cells.stream().flatMap(cell -> ratio(ours, peer, cell, figure).stream()).toList();
        if (ratios.size() == cells.size()) {
            double mean = Math.exp(ratios.stream().mapToDouble(Math::log).sum() / ratios.size());
            String scope = "geometric mean, " + Names.of(cells.get(0).channels());
            add(ours, peer, scope, figure, target, mean);
        }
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
