package io.spillway.bench.builds;

import io.spillway.bench.exchange.ExchangeCases;
import io.spillway.bench.spi.Measurement;
import io.spillway.bench.spi.PartitionCases;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;

/**
 * Runs cases within one build's class loader, which shares only the JDK's types with its caller.
 */
public final class Side implements Function<String, Callable<double[]>> {
    static final int SECONDS = 0;
    static final int CPU_SECONDS = 1;
    static final int DISK_BYTES = 2;
    static final int MEMORY_BYTES = 3;

    private final Path directory;
    private final Map<String, String> settings;
    private final PartitionCases partitions;

    public Side(Path directory, Map<String, String> settings, int bytes) throws IOException {
        this.directory = directory;
        this.settings = settings;
        this.partitions = new PartitionCases(directory, settings, bytes);
    }

    /** Prepares a case. Each call of the result runs it once, and gives the figures above. */
    @Override
    public Callable<double[]> apply(String name) {
        try {
            Callable<Measurement> turn =
                    name.contains(PartitionCases.SEPARATOR)
                            ? partitions.prepare(name)
                            : ExchangeCases.prepare(directory, settings, name);
            return () -> {
                Measurement run = turn.call();
                return new double[] {
                    run.wallSeconds(), run.cpuSeconds(), run.diskBytes(), run.peakMemoryBytes()
                };
            };
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
