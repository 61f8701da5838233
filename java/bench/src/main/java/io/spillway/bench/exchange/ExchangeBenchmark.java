package io.spillway.bench.exchange;

import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.Machine;
import io.spillway.bench.harness.Names;
import io.spillway.bench.spi.Contender;
import io.spillway.bench.spi.DataKind;
import io.spillway.bench.spi.RecordPool;
import io.spillway.bench.spi.Workload;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Measures all-to-all exchanges through Flink's shuffle interface. See {@code --help}. */
public final class ExchangeBenchmark {
    private static final Flag CELLS =
            new Flag("cells", "standard", "a list of: standard, full, " + Exchange.GRAMMAR);
    private static final Flag CONTENDERS =
            new Flag("contenders", "flink,auto", "a list, as for `make bench`");
    private static final Flag DATA = new Flag("data", "lineitem", Names.ofAll(DataKind.class));
    private static final Flag TURNS = new Flag("turns", "5", "measured runs of each contender");
    private static final Flag WARM_UPS =
            new Flag(
                    "warm-ups",
                    "5",
                    "runs before those, of at most 200x200; one, where only -by or -cold is new");
    private static final Flag DIRECTORY =
            new Flag("directory", "target/bench/files", "where shuffle files go");
    private static final Flag REPORT =
            new Flag("report", "target/bench/exchange.md", "where the tables go");

    private final List<Exchange> exchanges;
    private final List<Contender> contenders;
    private final DataKind data;
    private final int turns;
    private final int warmUps;
    private final Flags flags;
    private final Set<Exchange> warmedUp = new HashSet<>();
    private final Leftovers leftovers = new Leftovers();

    private ExchangeBenchmark(Flags flags) {
        this.flags = flags;
        exchanges = flags.texts(CELLS).stream().flatMap(Exchange::named).distinct().toList();
        contenders = flags.choices(CONTENDERS, Contender.class);
        data = Names.parse(DataKind.class, flags.text(DATA));
        turns = flags.integer(TURNS, 1, 1000);
        warmUps = flags.integer(WARM_UPS, 0, 1000);
        if (contenders.contains(Contender.PLAIN)) {
            throw new IllegalArgumentException("'plain' is no shuffle, and runs no exchange");
        }
    }

    public static void main(String[] arguments) throws Exception {
        ExchangeBenchmark benchmark;
        try {
            Flag[] known = {CELLS, CONTENDERS, DATA, TURNS, WARM_UPS, DIRECTORY, REPORT};
            benchmark = new ExchangeBenchmark(new Flags("bench-exchange", arguments, known));
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage());
            System.exit(2);
            return;
        }
        benchmark.measureAll();
    }

    private void measureAll() throws Exception {
        Path directory = Files.createDirectories(Path.of(flags.text(DIRECTORY)));
        Map<String, String> settings = flags.settings().toMap();
        int bytes = exchanges.stream().mapToInt(Exchange::bytes).max().orElseThrow();
        System.out.println("Generating " + (bytes >> 20) + " MiB of " + Names.of(data));
        ExchangeRunner runner =
                new ExchangeRunner(directory, settings, new RecordPool(data, bytes));
        ExchangeReport report = new ExchangeReport();
        for (Exchange exchange : exchanges) {
            Exchange warmUp = exchange.warmUp();
            boolean isNew = warmedUp.add(warmUp.readBy(1).cold(false));
            takeTurns(
                    runner,
                    warmUp,
                    /* isMeasured= */ false,
                    isNew ? warmUps : Math.min(warmUps, 1));
            report.add(exchange, takeTurns(runner, exchange, /* isMeasured= */ true, turns));
        }
        String text =
                String.format(
                        "%s%nData: %s. Medians of %d alternating turns, after %d warm-ups. Each turn creates, sets up and closes every output and gate, and hashes every byte read.%s%n%n%s",
                        Machine.describe(directory),
                        Names.of(data),
                        turns,
                        warmUps,
                        settings.isEmpty() ? "" : " Set: " + settings,
                        report.render());
        Path file = Path.of(flags.text(REPORT));
        Files.createDirectories(file.toAbsolutePath().getParent());
        System.out.println("\n" + text + "\nWrote " + Files.writeString(file, text));
    }

    /** The order is reversed after each turn, so that drift favours no contender. */
    private Map<Contender, List<Run>> takeTurns(
            ExchangeRunner runner, Exchange exchange, boolean isMeasured, int count)
            throws Exception {
        Workload workload = runner.workload(exchange);
        Map<Contender, List<Run>> runs = new EnumMap<>(Contender.class);
        List<Contender> order = new ArrayList<>(contenders);
        for (int turn = 1; turn <= count; turn++) {
            for (Contender contender : order) {
                if (isMeasured) {
                    leftovers.awaitGone();
                }
                double compiledBefore = compilerSeconds();
                Run run = runner.run(contender, exchange, workload);
                runs.computeIfAbsent(contender, absent -> new ArrayList<>()).add(run);
                System.out.printf(
                        Locale.ROOT,
                        "%-24s %7s %d/%d  %-10s write %6.3f s  read %6.3f s  CPU %5.2f s  %4d MiB  JIT %4.2f s%n",
                        exchange.name(),
                        isMeasured ? "turn" : "warm-up",
                        turn,
                        count,
                        Names.of(contender),
                        run.figures().write().wallSeconds(),
                        run.figures().read().wallSeconds(),
                        run.figures().cpuSeconds(),
                        run.figures().peakMemoryBytes() >> 20,
                        compilerSeconds() - compiledBefore);
            }
            Collections.reverse(order);
        }
        return runs;
    }

    /** Shows whether the warm-up was long enough. */
    private static double compilerSeconds() {
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime() / 1e3;
    }
}
