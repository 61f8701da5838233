package io.spillway.bench.exchange;

import static io.spillway.bench.harness.MarkdownTable.number;

import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.spi.Contender;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** The medians of each exchange, and their ratios against Flink. */
final class ExchangeReport {
    private static final double MIB = 1 << 20;

    private final MarkdownTable costs =
            new MarkdownTable(
                    "exchange",
                    "shuffle",
                    "write s",
                    "read s",
                    "total s",
                    "CPU s",
                    "µs a channel",
                    "release s",
                    "disk MiB",
                    "memory MiB",
                    "heap allocated MiB");
    private final MarkdownTable coldReads =
            new MarkdownTable(
                    "exchange", "shuffle", "disk reads", "MiB read", "total s on the limited disk");
    private final MarkdownTable ratios =
            new MarkdownTable(
                    "exchange",
                    "speed, wall",
                    "speed, CPU",
                    "bytes on disk",
                    "peak memory",
                    "speed, limited disk",
                    "disk reads");
    private boolean hasColdReads;
    private boolean hasRatios;

    void add(Exchange exchange, Map<Contender, List<Run>> runs) {
        runs.forEach((contender, turns) -> addFigures(exchange, contender, turns));
        List<Run> ours = runs.get(Contender.AUTO);
        List<Run> flink = runs.get(Contender.FLINK);
        if (ours != null && flink != null) {
            hasRatios = true;
            addRatios(exchange, ours, flink);
        }
    }

    String render() {
        StringBuilder text = new StringBuilder(costs.render());
        text.append("\nThe total is write plus read. Memory is the peak outside the heap.\n");
        if (hasColdReads) {
            text.append('\n').append(coldReads.render());
            text.append(
                    String.format(
                            "%nDisk reads are the requests that reached the block device, from any process. The limited disk is a model: the read lasts as long as it did, or as long as those requests take at %d a second, or their bytes at %d MB/s, whichever is longest.%n",
                            Run.LIMITED_REQUESTS_PER_SECOND,
                            Run.LIMITED_BYTES_PER_SECOND / 1_000_000));
        }
        if (hasRatios) {
            text.append("\n`auto` against Flink's default:\n\n").append(ratios.render());
        }
        return text.toString();
    }

    private void addFigures(Exchange exchange, Contender contender, List<Run> turns) {
        costs.add(
                exchange.name(),
                Names.of(contender),
                number(median(turns, run -> run.figures().write().wallSeconds()), 3),
                number(median(turns, run -> run.figures().read().wallSeconds()), 3),
                Spread.of(turns, Run::seconds).format(3),
                number(median(turns, run -> run.figures().cpuSeconds()), 2),
                number(1e6 * median(turns, Run::seconds) / (double) exchange.channels(), 1),
                number(median(turns, Run::releaseSeconds), 2),
                number(median(turns, run -> run.figures().diskBytes() / MIB), 1),
                number(median(turns, run -> run.figures().peakMemoryBytes() / MIB), 0),
                number(median(turns, run -> run.figures().heapBytes() / MIB), 0));
        if (exchange.isCold()) {
            hasColdReads = true;
            boolean isCounted = reachedTheDisk(turns);
            coldReads.add(
                    exchange.name(),
                    Names.of(contender),
                    isCounted ? number(median(turns, ExchangeReport::diskReads), 0) : "not seen",
                    number(median(turns, run -> run.figures().diskReads().bytes() / MIB), 1),
                    isCounted ? number(median(turns, Run::secondsOnLimitedDisk), 2) : "unknown");
        }
    }

    private void addRatios(Exchange exchange, List<Run> ours, List<Run> flink) {
        boolean isCounted = exchange.isCold() && reachedTheDisk(ours) && reachedTheDisk(flink);
        ratios.add(
                exchange.name(),
                ratio(flink, ours, Run::seconds),
                ratio(flink, ours, run -> run.figures().cpuSeconds()),
                ratio(ours, flink, run -> run.figures().diskBytes() / MIB),
                ratio(ours, flink, run -> run.figures().peakMemoryBytes() / MIB),
                isCounted ? ratio(flink, ours, Run::secondsOnLimitedDisk) : "",
                isCounted ? ratio(ours, flink, ExchangeReport::diskReads) : "");
    }

    private static String ratio(List<Run> above, List<Run> below, ToDoubleFunction<Run> figure) {
        return MarkdownTable.ratio(median(above, figure), median(below, figure));
    }

    /** False on a file system with no device of its own, or one that lives in memory. */
    private static boolean reachedTheDisk(List<Run> turns) {
        return median(turns, ExchangeReport::diskReads) > 0;
    }

    private static double diskReads(Run run) {
        return (double) run.figures().diskReads().count();
    }

    private static double median(List<Run> turns, ToDoubleFunction<Run> figure) {
        return Spread.of(turns, figure).median();
    }
}
