package io.spillway.bench.spi;

import static io.spillway.bench.harness.MarkdownTable.number;

import io.spillway.bench.harness.BarPlot;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.spi.Results.Row;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The results as Markdown, and as a plot. */
final class Report {
    private static final double MIB = 1 << 20;

    private static final String LEGEND =
            """
            Times are medians, with the least and the most in brackets. "speed" is the time of
            Flink's default shuffle over this one's; `auto-tuned` is set against `flink-tuned`.
            "on disk" is a share of the records' bytes. "memory" is the peak of network buffers in
            use plus the peak growth of the resident size outside the heap. "heap" is all Java
            allocation, set-up and the benchmark's own included: an object for each record would
            add 16 or more. Each run reads through 16 gates or more, and hashes every byte that it
            reads. "idle" is one writer and then one reader at a time, and "busy" is as many of
            each as cores. CPU seconds are the whole process's, to the nearest 10 ms.
            Means are geometric, with 1,000 subpartitions.
            """;

    private Report() {}

    static String render(String conditions, Results results) {
        StringBuilder text = new StringBuilder("# Writing and reading a shuffle\n\n");
        text.append(conditions).append("\n\n").append(LEGEND);
        text.append("\n## All cells\n\n").append(cells(results));
        List<Row> cold =
                results.rows().stream()
                        .filter(row -> row.cell().cache() == Cell.Cache.COLD)
                        .toList();
        if (!cold.isEmpty()) {
            text.append("\n## Reads that reached the disk\n\n").append(diskReads(cold));
        }
        text.append("\n## `auto` against Flink's default\n\n");
        return text.append(Summary.render(results)).toString();
    }

    static String plot(Results results) {
        Map<String, Map<String, Spread>> bars = new LinkedHashMap<>();
        for (Row row : results.rows()) {
            String share = number(row.shareOnDisk(), 2);
            bars.computeIfAbsent(row.cell().label(), absent -> new LinkedHashMap<>())
                    .put(
                            Names.of(row.contender()) + ", " + share + " on disk",
                            row.spread(Measurement::wallSeconds));
        }
        return BarPlot.render(
                "Seconds to write and read, and the share of the bytes that is on disk", 2, bars);
    }

    private static String cells(Results results) {
        MarkdownTable table =
                new MarkdownTable(
                        "case",
                        "contender",
                        "write s",
                        "read s",
                        "wall s",
                        "speed",
                        "CPU s",
                        "speed",
                        "on disk",
                        "memory MiB",
                        "heap B/record");
        for (Row row : results.rows()) {
            Contender ours = row.contender();
            table.add(
                    row.cell().label(),
                    Names.of(ours),
                    number(row.median(run -> run.write().wallSeconds()), 2),
                    number(row.median(run -> run.read().wallSeconds()), 2),
                    row.spread(Measurement::wallSeconds).format(2),
                    times(
                            results.ratio(
                                    row.cell(), Measurement::wallSeconds, ours.baseline(), ours)),
                    row.spread(Measurement::cpuSeconds).format(2),
                    times(
                            results.ratio(
                                    row.cell(), Measurement::cpuSeconds, ours.baseline(), ours)),
                    number(row.shareOnDisk(), 3),
                    number(row.median(Measurement::peakMemoryBytes) / MIB, 0),
                    number(row.median(Measurement::heapBytes) / row.records(), 2));
        }
        return table.render();
    }

    private static String diskReads(List<Row> rows) {
        MarkdownTable table = new MarkdownTable("case", "contender", "reads", "mean KiB", "MiB");
        for (Row row : rows) {
            Spread count = row.spread(run -> run.diskReads().count());
            double bytes = row.median(run -> run.diskReads().bytes());
            table.add(
                    row.cell().label(),
                    Names.of(row.contender()),
                    count.format(0),
                    count.median() == 0 ? "none seen" : number(bytes / count.median() / 1024, 0),
                    number(bytes / MIB, 0));
        }
        return table.render();
    }

    private static String times(Optional<Double> ratio) {
        return ratio.filter(Double::isFinite).map(value -> number(value, 2) + "×").orElse("");
    }
}
