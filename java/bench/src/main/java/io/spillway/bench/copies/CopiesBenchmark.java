package io.spillway.bench.copies;

import static io.spillway.bench.harness.MarkdownTable.number;

import io.spillway.bench.copies.CopiedExchange.Shape;
import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.Machine;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Names;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.spi.DataKind;
import io.spillway.bench.spi.RecordPool;
import io.spillway.testkit.remote.RemoteStore;
import io.spillway.testkit.spi.NodeOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.function.ThrowingRunnable;

/** Reads exchanges from their copies alone, beside plain downloads, and counts the requests. */
public final class CopiesBenchmark {
    private static final Flag CELLS =
            new Flag(
                    "cells",
                    "100x100-4m,100x100-64m,4x1000-1024m/20,16x10000-105m/20",
                    "producers x consumers - raw MiB of each partition, and / how many consumers run");
    private static final Flag DATA = new Flag("data", "random", "a kind of `make bench`");
    private static final Flag HOSTS = new Flag("hosts", "2", "TaskManagers");
    private static final Flag SLOTS = new Flag("slots", "2", "consumers at once on each");
    private static final Flag DELAY = new Flag("delay", "30", "milliseconds added to each request");
    private static final Flag LINK =
            new Flag("link", "0", "the MB/s that all reads share, or 0 for no limit");
    private static final Flag TURNS =
            new Flag("turns", "3", "measured runs, after one that is not");
    private static final Flag STORES =
            new Flag("stores", "file", "of file and s3, which needs S3=yes");

    private static final Pattern CELL = Pattern.compile("(\\d+)x(\\d+)-(\\d+)m(?:/(\\d+))?");
    private static final double MIB = 1 << 20;
    private static final int POOL_BYTES = 256 << 20;
    private static final double PART_MIB = 15.9;
    private static final double SPAN_MIB = 72;

    /** The formulas take the size of a partition before its encryption. */
    private static final double ENCRYPTED_SIZE = 1.006;

    /**
     * Longer than a TaskManager keeps what it has fetched, so that each turn starts with nothing.
     */
    private static final int PAUSE_MILLIS = 3000;

    private record Turn(
            double seconds, double plainSeconds, long reads, long listings, long bytes) {}

    private final Flags flags;
    private final Path scratch;
    private final RecordPool records;
    private final MarkdownTable table =
            new MarkdownTable(
                    "store",
                    "exchange",
                    "stored MiB",
                    "writes",
                    "formula",
                    "listings",
                    "formula",
                    "reads",
                    "for each pair",
                    "formula",
                    "fetched MiB",
                    "seconds",
                    "downloads",
                    "speed");

    private CopiesBenchmark(Flags flags, Path scratch) throws Exception {
        this.flags = flags;
        this.scratch = scratch;
        records = new RecordPool(Names.parse(DataKind.class, flags.text(DATA)), POOL_BYTES);
    }

    public static void main(String[] arguments) throws Exception {
        Flags flags =
                new Flags(
                        "bench-copies",
                        arguments,
                        CELLS,
                        DATA,
                        HOSTS,
                        SLOTS,
                        DELAY,
                        LINK,
                        TURNS,
                        STORES);
        Path scratch = Files.createTempDirectory("spillway-bench-");
        try {
            CopiesBenchmark benchmark = new CopiesBenchmark(flags, scratch);
            for (String kind : flags.texts(STORES)) {
                benchmark.measure(kind);
            }
            String report = Machine.describe(scratch) + "\n\n" + benchmark.table.render();
            Path folder = Files.createDirectories(Path.of("target", "bench"));
            System.out.println(
                    "\n"
                            + report
                            + "\nWrote "
                            + Files.writeString(folder.resolve("copies.md"), report));
        } finally {
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }

    private void measure(String kind) throws Exception {
        try (RemoteStore store =
                RemoteStore.start(kind, Files.createDirectory(scratch.resolve(kind)))) {
            Configuration options = store.settings().with(flags.settings()).toConfiguration();
            FileSystem.initialize(options, PluginUtils.createPluginManagerFromRootFolder(options));
            DistantFileSystem.target =
                    new org.apache.flink.core.fs.Path(options.getString("spillway.remote.dir", ""));
            for (String cell : flags.texts(CELLS)) {
                measure(kind, cell, shapeOf(cell));
            }
        }
    }

    private Shape shapeOf(String cell) {
        Matcher parts = CELL.matcher(cell);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "A cell looks like 100x100-4m, and not like " + cell);
        }
        return new Shape(
                Integer.parseInt(parts.group(1)),
                Integer.parseInt(parts.group(2)),
                Integer.parseInt(parts.group(3)),
                Integer.parseInt(parts.group(parts.group(4) == null ? 2 : 4)),
                flags.integer(HOSTS),
                flags.integer(SLOTS));
    }

    private void measure(String kind, String cell, Shape shape) throws Exception {
        NodeOptions options = NodeOptions.spillway().with(flags.settings().toMap());
        DistantFileSystem.delayMillis = 0;
        DistantFileSystem.WRITES.reset();
        try (var exchange = new CopiedExchange(shape, records, options, scratch)) {
            DistantFileSystem.delayMillis = flags.integer(DELAY);
            DistantFileSystem.linkMegabytes = flags.integer(LINK);
            List<Turn> turns = new ArrayList<>();
            for (int turn = 0; turn <= flags.integer(TURNS); turn++) {
                turns.add(turn(exchange, shape));
                System.out.println(kind + " " + cell + " " + turns.get(turn));
            }
            report(kind, cell, shape, exchange, turns.subList(1, turns.size()));
        }
    }

    private static Turn turn(CopiedExchange exchange, Shape shape) throws Exception {
        DistantFileSystem.READS.reset();
        DistantFileSystem.LISTINGS.reset();
        long before = exchange.gauge("remoteBytesRead");
        double seconds = time(exchange::consume);
        long reads = DistantFileSystem.READS.sum();
        long bytes = exchange.gauge("remoteBytesRead") - before;
        Thread.sleep(PAUSE_MILLIS);
        double plainSeconds =
                shape.readers() < shape.consumers() ? Double.NaN : time(exchange::download);
        return new Turn(seconds, plainSeconds, reads, DistantFileSystem.LISTINGS.sum(), bytes);
    }

    private static double time(ThrowingRunnable<Exception> work) throws Exception {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e9;
    }

    /** The formulas are those of {@code docs/remote.md}. */
    private void report(
            String kind, String cell, Shape shape, CopiedExchange exchange, List<Turn> turns) {
        double partitionMib = exchange.storedBytes / ENCRYPTED_SIZE / MIB / shape.producers();
        double spans = Math.ceil(partitionMib / SPAN_MIB);
        double reads = Spread.of(turns, Turn::reads).median();
        Spread seconds = Spread.of(turns, Turn::seconds);
        Spread plain = Spread.of(turns, Turn::plainSeconds);
        boolean isWhole = shape.readers() == shape.consumers();
        table.add(
                kind,
                cell,
                number(exchange.storedBytes / MIB, 0),
                Long.toString(DistantFileSystem.WRITES.sum()),
                "≤ " + number(shape.producers() * Math.floor(partitionMib / PART_MIB + spans), 0),
                number(Spread.of(turns, Turn::listings).median(), 0),
                "0",
                number(reads, 0),
                number(reads / shape.producers() / shape.readers(), 2),
                "≤ " + number(spans + 2, 0),
                number(Spread.of(turns, Turn::bytes).median() / MIB, 0),
                seconds.format(2),
                isWhole ? plain.format(2) : "",
                isWhole ? number(100 * plain.median() / seconds.median(), 0) + "%" : "");
    }
}
