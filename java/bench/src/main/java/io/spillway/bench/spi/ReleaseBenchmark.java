package io.spillway.bench.spi;

import static io.spillway.bench.harness.MarkdownTable.number;

import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.Machine;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.spi.Cell.Channels;
import io.spillway.bench.spi.ReleaseRunner.Timing;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Measures {@code ResultPartitionManager.releasePartition} while 1,000 consumers stall. */
public final class ReleaseBenchmark {
    private record Case(Contender contender, Channels channels, int sizeMib) {}

    private static final Flag MIB = new Flag("mib", "2048", "the size of the large partition");
    private static final Flag TURNS = new Flag("turns", "15", "measured releases of each kind");
    private static final Flag DIRECTORY =
            new Flag("directory", "target/bench/files", "where shuffle files go");

    private static final int SMALL_MIB = 20;
    private static final int WARM_UP_TURNS = 3;
    private static final double TARGET_MILLIS = 5;
    private static final double TARGET_GROWTH = 1.5;

    private final ReleaseRunner runner;
    private final int largeMib;
    private final Map<Case, List<Timing>> timings = new LinkedHashMap<>();

    private ReleaseBenchmark(Path directory, int largeMib) {
        this.runner = new ReleaseRunner(directory);
        this.largeMib = largeMib;
        for (Channels channels : Channels.values()) {
            for (Contender contender : List.of(Contender.FLINK, Contender.AUTO, Contender.MMAP)) {
                timings.put(new Case(contender, channels, SMALL_MIB), new ArrayList<>());
                timings.put(new Case(contender, channels, largeMib), new ArrayList<>());
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Flags flags = new Flags("bench-release", arguments, MIB, TURNS, DIRECTORY);
        if (!flags.settings().toMap().isEmpty()) {
            throw new IllegalArgumentException("This benchmark takes no -D options");
        }
        Path directory = Path.of(flags.text(DIRECTORY));
        int turns = flags.integer(TURNS, 1, 1000);
        int largeMib = flags.integer(MIB, SMALL_MIB + 1, 1 << 20);

        ReleaseBenchmark benchmark =
                new ReleaseBenchmark(Files.createDirectories(directory), largeMib);
        benchmark.warmUp();
        benchmark.measure(turns);
        String report = benchmark.report(Machine.describe(directory), turns);
        Path file = Files.createDirectories(Path.of("target/bench")).resolve("release.md");
        Files.writeString(file, report);
        System.out.println("\n" + report + "\nWrote " + file);
    }

    private void warmUp() throws Exception {
        for (int turn = 1; turn <= WARM_UP_TURNS; turn++) {
            for (Case each : timings.keySet()) {
                if (each.sizeMib() == SMALL_MIB) {
                    run("warm-up " + turn + "/" + WARM_UP_TURNS, each);
                }
            }
        }
    }

    private void measure(int turns) throws Exception {
        List<Case> order = new ArrayList<>(timings.keySet());
        for (int turn = 1; turn <= turns; turn++) {
            for (Case each : order) {
                timingsOf(each).add(run("turn " + turn + "/" + turns, each));
            }
            Collections.reverse(order);
        }
    }

    private Timing run(String stage, Case each) throws Exception {
        Timing timing = runner.run(each.contender(), each.channels(), each.sizeMib());
        System.out.printf(
                "[%s] %-5s %-6s %4s MiB: returned in %s ms, space back in %s ms%n",
                stage,
                Names.of(each.contender()),
                Names.of(each.channels()),
                each.sizeMib(),
                number(timing.callMillis(), 2),
                number(timing.spaceBackMillis(), 1));
        return timing;
    }

    private String report(String machine, int turns) {
        return String.format(
                """
                # Releasing a partition with %s stalled consumers

                %s
                Medians of %s alternating turns after a warm-up, with the least and the most in
                brackets. The call is `ResultPartitionManager.releasePartition`, and includes the
                listeners of real channels. Space is back when the file system reports nine tenths
                of it free, so nothing else may write to that disk. "Infinity" is more than %s s.

                %s
                ## Targets

                %s""",
                ReleaseRunner.VIEWS,
                machine,
                turns,
                ReleaseRunner.PATIENCE_SECONDS,
                timesTable(),
                targetsTable());
    }

    private String timesTable() {
        MarkdownTable table =
                new MarkdownTable("consumers", "contender", "MiB", "call ms", "space back ms");
        timings.forEach(
                (each, runs) ->
                        table.add(
                                Names.of(each.channels()),
                                Names.of(each.contender()),
                                Integer.toString(each.sizeMib()),
                                Spread.of(runs, Timing::callMillis).format(2),
                                Spread.of(runs, Timing::spaceBackMillis).format(1)));
        return table.render();
    }

    private String targetsTable() {
        MarkdownTable table =
                new MarkdownTable("consumers", "contender", "target", "measured", "met");
        for (Case large : timings.keySet()) {
            if (large.sizeMib() != largeMib || large.contender().isFlink()) {
                continue;
            }
            double millis = callMillis(large);
            double growth =
                    millis / callMillis(new Case(large.contender(), large.channels(), SMALL_MIB));
            table.add(
                    Names.of(large.channels()),
                    Names.of(large.contender()),
                    "under " + TARGET_MILLIS + " ms for " + largeMib + " MiB",
                    number(millis, 2) + " ms",
                    millis < TARGET_MILLIS ? "yes" : "**no**");
            table.add(
                    Names.of(large.channels()),
                    Names.of(large.contender()),
                    "at most " + TARGET_GROWTH + "× the time for " + SMALL_MIB + " MiB",
                    number(growth, 2) + "×",
                    growth <= TARGET_GROWTH ? "yes" : "**no**");
        }
        return table.render();
    }

    private double callMillis(Case each) {
        return Spread.of(timingsOf(each), Timing::callMillis).median();
    }

    private List<Timing> timingsOf(Case each) {
        return Objects.requireNonNull(timings.get(each));
    }
}
