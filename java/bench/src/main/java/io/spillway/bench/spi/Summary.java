package io.spillway.bench.spi;

import static io.spillway.bench.harness.MarkdownTable.number;
import static io.spillway.bench.spi.Contender.AUTO;
import static io.spillway.bench.spi.Contender.FLINK;

import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Spillway's default against Flink's, for each kind of data and over the kinds, in both modes. */
final class Summary {
    /** A speed is Flink's time over Spillway's. A size is Spillway's over Flink's. */
    private enum Figure {
        WALL,
        CPU,
        BYTES
    }

    private record Column(Mode mode, Figure figure) {}

    private record Ratio(DataKind data, double value) {}

    private static final List<Column> COLUMNS =
            Stream.of(Mode.values())
                    .flatMap(mode -> Stream.of(Figure.values()).map(each -> new Column(mode, each)))
                    .toList();

    private final Results results;
    private final MarkdownTable table;

    private Summary(Results results) {
        this.results = results;
        List<String> headings = new ArrayList<>(List.of("data"));
        for (Mode mode : Mode.values()) {
            headings.addAll(List.of(mode.label + ": speed, wall", "speed, CPU", "bytes"));
        }
        table = new MarkdownTable(headings.toArray(String[]::new));
    }

    /** A line over several kinds is left out unless all of them were measured. */
    static String render(Results results) {
        Summary summary = new Summary(results);
        int kinds = Plan.MEAN_DATA.size();
        Plan.MEAN_DATA.forEach(data -> summary.addMean(Names.of(data), List.of(data)));
        summary.addMean("**mean of lineitem, keys, longs**", Plan.HEADLINE_DATA);
        summary.addMean("**mean of the " + kinds + " kinds**", Plan.MEAN_DATA);
        summary.addLine("**the worst of the " + kinds + "**", summary::worst);
        for (DataKind data : DataKind.values()) {
            if (!Plan.MEAN_DATA.contains(data)) {
                summary.addMean(Names.of(data) + " (in no mean)", List.of(data));
            }
        }
        return summary.table.render();
    }

    private void addMean(String name, List<DataKind> kinds) {
        addLine(name, column -> ratios(column, kinds).map(Summary::geometricMean));
    }

    private void addLine(String name, Function<Column, Optional<String>> figure) {
        List<Optional<String>> figures = COLUMNS.stream().map(figure).toList();
        if (figures.stream().anyMatch(Optional::isPresent)) {
            table.add(
                    Stream.concat(Stream.of(name), figures.stream().map(each -> each.orElse("")))
                            .toArray(String[]::new));
        }
    }

    private static String geometricMean(List<Ratio> ratios) {
        double logarithms = ratios.stream().mapToDouble(ratio -> Math.log(ratio.value())).sum();
        return times(Math.exp(logarithms / ratios.size()));
    }

    private Optional<String> worst(Column column) {
        Comparator<Ratio> rising = Comparator.comparingDouble(Ratio::value);
        Comparator<Ratio> worstFirst = column.figure() == Figure.BYTES ? rising.reversed() : rising;
        return ratios(column, Plan.MEAN_DATA)
                .flatMap(ratios -> ratios.stream().min(worstFirst))
                .map(worst -> times(worst.value()) + " " + Names.of(worst.data()));
    }

    private Optional<List<Ratio>> ratios(Column column, List<DataKind> kinds) {
        List<Ratio> ratios = new ArrayList<>();
        for (DataKind data : kinds) {
            ratio(column, data).ifPresent(value -> ratios.add(new Ratio(data, value)));
        }
        return ratios.size() == kinds.size() ? Optional.of(ratios) : Optional.empty();
    }

    private Optional<Double> ratio(Column column, DataKind data) {
        Cell cell = Cell.headline(data).in(column.mode());
        return switch (column.figure()) {
            case WALL -> results.ratio(cell, Measurement::wallSeconds, FLINK, AUTO);
            case CPU -> results.ratio(cell, Measurement::cpuSeconds, FLINK, AUTO);
            case BYTES -> results.ratio(cell, Measurement::diskBytes, AUTO, FLINK);
        };
    }

    private static String times(double ratio) {
        return number(ratio, 2) + "×";
    }
}
