package io.spillway.bench.spi;

import io.spillway.bench.harness.Names;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The headline cases of Spillway's default, by names such as {@code json/busy}. */
public final class PartitionCases {
    public static final String SEPARATOR = "/";

    private final ShuffleRunner runner;
    private final int bytes;
    private @Nullable RecordPool lastPool;

    public PartitionCases(Path directory, Map<String, String> settings, int bytes)
            throws IOException {
        this.runner = new ShuffleRunner(directory, settings);
        this.bytes = bytes;
    }

    /** Takes one kind of data, or {@code mean} or {@code all}. */
    public static Stream<String> named(String data) {
        return Plan.kindsNamed(data)
                .flatMap(
                        kind ->
                                Stream.of(Mode.values())
                                        .map(mode -> Names.of(kind) + SEPARATOR + Names.of(mode)));
    }

    public Callable<Measurement> prepare(String name) throws IOException {
        String[] parts = name.split(SEPARATOR, 2);
        DataKind kind = Names.parse(DataKind.class, parts[0]);
        if (lastPool == null || lastPool.kind() != kind) {
            // The heap need not hold both.
            lastPool = null;
            lastPool = new RecordPool(kind, bytes);
        }
        Cell cell = Cell.headline(kind).in(Names.parse(Mode.class, parts[1]));
        Workload workload =
                new Workload(
                        lastPool,
                        lastPool.records(),
                        cell.subpartitions(),
                        cell.mode().tasks,
                        cell.gates());
        return () -> runner.run(Contender.AUTO, cell, workload);
    }
}
