package io.spillway.bench.spi;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.commons.cli.ParseException;

/** Measures writing plus reading through Flink's shuffle interface. See {@code --help}. */
public final class ShuffleBenchmark {
    /** A warm-up is a run on this fraction of the records: enough for the JIT. */
    private static final int WARM_UP_DIVISOR = 8;

    private final Plan plan;
    private final int turns;
    private final int sizeBytes;
    private final String conditions;
    private final ShuffleRunner shuffle;
    private final PlainFileRunner plain;
    private final Results results = new Results();
    private int runsDone;

    private ShuffleBenchmark(Arguments arguments) throws IOException {
        plan = arguments.plan();
        turns = arguments.turns();
        sizeBytes = arguments.sizeBytes();
        Path directory = Files.createDirectories(arguments.directory());
        shuffle = new ShuffleRunner(directory, arguments.settings(), arguments.readers());
        plain = new PlainFileRunner(directory);
        conditions =
                String.format(
                        "%s%n%s MiB a run, %s alternating turns, %s gates reading at once.%s",
                        Machine.describe(directory),
                        sizeBytes >> 20,
                        turns,
                        arguments.readers(),
                        arguments.settings().isEmpty() ? "" : " Set: " + arguments.settings());
    }

    public static void main(String[] commandLine) throws Exception {
        Arguments arguments;
        ShuffleBenchmark benchmark;
        try {
            arguments = new Arguments(commandLine);
            benchmark = new ShuffleBenchmark(arguments);
        } catch (ParseException | IllegalArgumentException e) {
            System.err.println(e.getMessage() + ". --help lists the options.");
            System.exit(2);
            return;
        }
        if (arguments.wantsHelp()) {
            Arguments.printHelp();
        } else if (arguments.dumpDirectory().isPresent()) {
            dump(arguments, arguments.dumpDirectory().get());
        } else {
            benchmark.measureAll();
            benchmark.report(arguments.reportPrefix());
        }
    }

    private static void dump(Arguments arguments, Path directory) throws IOException {
        for (DataKind data : arguments.data()) {
            Path file = Files.createDirectories(directory).resolve(Names.of(data) + ".bin");
            RecordPool pool = new RecordPool(data, arguments.sizeBytes());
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
        Workload warmUp = workload(cell, pool, pool.records() / WARM_UP_DIVISOR);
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
        return new Workload(pool, records, cell.subpartitions(), cell.writers(), Workload.GATES);
    }

    private void keep(
            Map<Contender, List<Measurement>> measured,
            Cell cell,
            Contender contender,
            Measurement run) {
        measured.computeIfAbsent(contender, absent -> new ArrayList<>()).add(run);
        System.out.printf(
                Locale.ROOT,
                "[%3d/%d] %-32s %-11s write %5.2f s  read %5.2f s  CPU %5.2f s  %6.1f MiB%n",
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
        Files.writeString(plot, Plot.render(results));
        System.out.println("\n" + markdown + "\nWrote " + table + " and " + plot);
    }
}
