package io.spillway.bench.exchange;

import static io.spillway.bench.spi.MarkdownTable.number;

import io.spillway.bench.spi.Contender;
import io.spillway.bench.spi.MarkdownTable;
import io.spillway.bench.spi.Names;
import io.spillway.bench.spi.Spread;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** The medians of each exchange, and each target beside its result. */
final class ExchangeReport {
    private static final double MIB = 1 << 20;

    /** Any other exchange must be no slower than on Flink. */
    private static final Map<Exchange, Integer> SPEED_TARGETS =
            Map.of(
                    Exchange.SMALL, 3,
                    Exchange.SMALL_LOCAL, 3,
                    Exchange.MEDIUM, 3,
                    Exchange.LARGE, 5);

    private static final double SMALL_BYTES_TARGET = 0.7;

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
    private final MarkdownTable targets =
            new MarkdownTable("exchange", "figure", "target", "measured", "met");
    private boolean hasColdReads;
    private boolean hasTargets;

    void add(Exchange exchange, Map<Contender, List<Run>> runs) {
        runs.forEach((contender, turns) -> addFigures(exchange, contender, turns));
        List<Run> ours = runs.get(Contender.AUTO);
        List<Run> flink = runs.get(Contender.FLINK);
        if (ours != null && flink != null) {
            hasTargets = true;
            new Comparison(exchange, ours, flink).addTargets();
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
        if (hasTargets) {
            text.append("\n`auto` against Flink's default:\n\n").append(targets.render());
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

    private final class Comparison {
        private final Exchange exchange;
        private final List<Run> ours;
        private final List<Run> flink;

        Comparison(Exchange exchange, List<Run> ours, List<Run> flink) {
            this.exchange = exchange;
            this.ours = ours;
            this.flink = flink;
        }

        void addTargets() {
            faster("speed", Run::seconds, SPEED_TARGETS.getOrDefault(exchange, 1));
            if (!exchange.isCold()) {
                double bytesTarget = exchange.equals(Exchange.SMALL) ? SMALL_BYTES_TARGET : 1;
                smaller("bytes on disk", run -> run.figures().diskBytes() / MIB, bytesTarget);
            } else if (reachedTheDisk(ours) && reachedTheDisk(flink)) {
                faster("speed, limited disk", Run::secondsOnLimitedDisk, 1);
                smaller("disk reads", ExchangeReport::diskReads, 1);
            }
            smaller("peak memory", run -> run.figures().peakMemoryBytes() / MIB, 1);
        }

        private void faster(String label, ToDoubleFunction<Run> seconds, double target) {
            double speed = median(flink, seconds) / median(ours, seconds);
            add(label, "≥ ", target, speed, speed >= target);
        }

        private void smaller(String label, ToDoubleFunction<Run> size, double target) {
            double share = median(ours, size) / median(flink, size);
            add(label, "≤ ", target, share, share > 0 && share <= target);
        }

        private void add(String label, String bound, double target, double ratio, boolean met) {
            targets.add(
                    exchange.name(),
                    label,
                    bound + number(target, 2) + "×",
                    number(ratio, 2) + "×",
                    met ? "yes" : "**no**");
        }
    }
}
