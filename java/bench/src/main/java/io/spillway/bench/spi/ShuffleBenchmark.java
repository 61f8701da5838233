package io.spillway.bench.spi;

import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.Machine;
import io.spillway.bench.harness.Names;
import io.spillway.bench.spi.Cell.Cache;
import io.spillway.bench.spi.Cell.Channels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Measures writing plus reading through Flink's shuffle interface. See {@code --help}. */
public final class ShuffleBenchmark {
    private static final Flag FULL = Flag.toggle("full", "run the full plan, not the headline");
    private static final Flag MODES =
            new Flag(
                    "modes",
                    "idle,busy",
                    "idle is one writer and then one reader, busy as many as cores");
    private static final Flag DATA =
            new Flag(
                    "data",
                    "lineitem,keys,longs",
                    "all, or a list of: mean, which is the 14 kinds of the mean, "
                            + Names.ofAll(DataKind.class)
                            + ". This list or one of the next four replaces the plan with the product of all five");
    private static final Flag SUBPARTITIONS =
            new Flag("subpartitions", "" + Cell.HEADLINE_SUBPARTITIONS, "a list, 16 to 32768");
    private static final Flag CHANNELS = new Flag("channels", "local", Names.ofAll(Channels.class));
    private static final Flag CACHE = new Flag("cache", "warm", Names.ofAll(Cache.class));
    private static final Flag CONTENDERS =
            new Flag("contenders", "flink,auto", "all, " + Names.ofAll(Contender.class));
    private static final Flag MIB = new Flag("mib", "512", "the size of a run");
    private static final Flag TURNS = new Flag("turns", "3", "measured runs of each contender");
    private static final Flag DIRECTORY =
            new Flag("directory", "target/bench/files", "where shuffle files go");
    private static final Flag REPORT =
            new Flag("report", "target/bench/shuffle", "where the .md and the .svg go");
    private static final Flag DUMP =
            new Flag(
                    "dump",
                    "",
                    "only write each kind's records, each behind its length, to KIND.bin in this folder");

    private static final int MAX_MIB = 1536;

    /** A warm-up is a run on at most this much of the records: enough for the JIT. */
    private static final long WARM_UP_BYTES = 64 << 20;

    private final Plan plan;
    private final int turns;
    private final int sizeBytes;
    private final String conditions;
    private final ShuffleRunner shuffle;
    private final PlainFileRunner plain;
    private final Results results = new Results();
    private int runsDone;

    private ShuffleBenchmark(Flags flags) throws IOException {
        plan = plan(flags);
        turns = flags.integer(TURNS, 1, 1000);
        sizeBytes = flags.integer(MIB, 2, MAX_MIB) << 20;
        Path directory = Files.createDirectories(Path.of(flags.text(DIRECTORY)));
        Map<String, String> settings = flags.settings().toMap();
        shuffle = new ShuffleRunner(directory, settings);
        plain = new PlainFileRunner(directory);
        conditions =
                String.format(
                        "%s%n%s MiB a run, %s alternating turns.%s",
                        Machine.describe(directory),
                        sizeBytes >> 20,
                        turns,
                        settings.isEmpty() ? "" : " Set: " + settings);
    }

    public static void main(String[] arguments) throws Exception {
        Flags flags;
        ShuffleBenchmark benchmark;
        try {
            Flag[] known = {
                FULL,
                MODES,
                DATA,
                SUBPARTITIONS,
                CHANNELS,
                CACHE,
                CONTENDERS,
                MIB,
                TURNS,
                DIRECTORY,
                REPORT,
                DUMP
            };
            flags = new Flags("bench", arguments, known);
            benchmark = new ShuffleBenchmark(flags);
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage());
            System.exit(2);
            return;
        }
        if (flags.has(DUMP)) {
            benchmark.dump(data(flags), Path.of(flags.text(DUMP)));
        } else {
            benchmark.measureAll();
            benchmark.report(
                    flags.text(REPORT) + (flags.has(FULL) && !flags.has(REPORT) ? "-full" : ""));
        }
    }

    private static Plan plan(Flags flags) {
        List<Mode> modes = flags.choices(MODES, Mode.class);
        if (Stream.of(DATA, SUBPARTITIONS, CHANNELS, CACHE, CONTENDERS).noneMatch(flags::has)) {
            return flags.has(FULL) ? Plan.full(modes) : Plan.headline(modes);
        }
        List<Contender> contenders = flags.choices(CONTENDERS, Contender.class);
        if (contenders.contains(Contender.PLAIN) && !contenders.contains(Contender.AUTO)) {
            throw new IllegalArgumentException("'plain' takes its size from 'auto': name both");
        }
        Plan plan = new Plan(modes);
        for (DataKind data : data(flags)) {
            for (int width : flags.integers(SUBPARTITIONS)) {
                for (Channels channels : flags.choices(CHANNELS, Channels.class)) {
                    for (Cache cache : flags.choices(CACHE, Cache.class)) {
                        plan.add(new Cell(data, width, channels, cache, Mode.IDLE), contenders);
                    }
                }
            }
        }
        return plan;
    }

    private static List<DataKind> data(Flags flags) {
        return flags.texts(DATA).stream().flatMap(Plan::kindsNamed).toList();
    }

    private void dump(List<DataKind> kinds, Path directory) throws IOException {
        for (DataKind data : kinds) {
            Path file = Files.createDirectories(directory).resolve(Names.of(data) + ".bin");
            RecordPool pool = new RecordPool(data, sizeBytes);
            pool.dump(file);
            System.out.println("Wrote " + pool.records() + " records to " + file);
        }
    }

    private void measureAll() throws Exception {
        for (DataKind data : plan.cells().stream().map(Cell::data).distinct().toList()) {
            System.out.println("Generating " + (sizeBytes >> 20) + " MiB of " + Names.of(data));
            measureCells(new RecordPool(data, sizeBytes));
        }
    }

    private void measureCells(RecordPool pool) throws Exception {
        for (Cell cell : plan.cells()) {
            if (cell.data() == pool.kind()) {
                measure(cell, pool);
            }
        }
    }

    private void measure(Cell cell, RecordPool pool) throws Exception {
        List<Contender> order = new ArrayList<>(plan.contendersIn(cell));
        boolean withPlain = order.remove(Contender.PLAIN);
        long warmUpRecords = pool.records() * Math.min(WARM_UP_BYTES, sizeBytes) / sizeBytes;
        Workload warmUp = workload(cell, pool, (int) warmUpRecords);
        for (Contender contender : order) {
            shuffle.run(contender, cell, warmUp);
        }

        Workload workload = workload(cell, pool, pool.records());
        Map<Contender, List<Measurement>> measured = new EnumMap<>(Contender.class);
        for (int turn = 0; turn < turns; turn++) {
            for (Contender contender : order) {
                Measurement run = shuffle.run(contender, cell, workload);
                keep(measured, cell, contender, run);
                if (withPlain && contender == Contender.AUTO) {
                    keep(measured, cell, Contender.PLAIN, plain.run(run.diskBytes(), cell.cache()));
                }
            }
            Collections.reverse(order);
        }
        measured.forEach(
                (contender, runs) ->
                        results.add(
                                new Results.Row(
                                        cell,
                                        contender,
                                        workload.bytes(),
                                        workload.records(),
                                        runs)));
    }

    private static Workload workload(Cell cell, RecordPool pool, int records) {
        return new Workload(pool, records, cell.subpartitions(), cell.mode().tasks, cell.gates());
    }

    private void keep(
            Map<Contender, List<Measurement>> measured,
            Cell cell,
            Contender contender,
            Measurement run) {
        measured.computeIfAbsent(contender, absent -> new ArrayList<>()).add(run);
        System.out.printf(
                Locale.ROOT,
                "[%3d/%d] %-40s %-11s write %5.2f s  read %5.2f s  CPU %5.2f s  %6.1f MiB%n",
                ++runsDone,
                turns * plan.runsPerTurn(),
                cell.label(),
                Names.of(contender),
                run.write().wallSeconds(),
                run.read().wallSeconds(),
                run.cpuSeconds(),
                (double) run.diskBytes() / (1 << 20));
    }

    private void report(String prefix) throws IOException {
        Path table = Path.of(prefix + ".md");
        Path plot = Path.of(prefix + ".svg");
        String markdown = Report.render(conditions, results);
        Files.createDirectories(table.toAbsolutePath().getParent());
        Files.writeString(table, markdown);
        Files.writeString(plot, Report.plot(results));
        System.out.println("\n" + markdown + "\nWrote " + table + " and " + plot);
    }
}
