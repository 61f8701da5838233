package io.spillway.bench.exchange;

import io.spillway.bench.spi.Contender;
import io.spillway.bench.spi.DataKind;
import io.spillway.bench.spi.Measurement;
import io.spillway.bench.spi.RecordPool;
import io.spillway.bench.spi.Workload;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Exchanges of lineitem rows on Spillway's default, by their names. */
public final class ExchangeCases {
    private ExchangeCases() {}

    /** Takes one exchange's name, or {@code standard} or {@code full}. */
    public static Stream<String> named(String name) {
        return Exchange.named(name).map(Exchange::name);
    }

    public static Callable<Measurement> prepare(
            Path directory, Map<String, String> settings, String name) throws IOException {
        Exchange exchange = Exchange.named(name).findFirst().orElseThrow();
        RecordPool pool = new RecordPool(DataKind.LINEITEM, exchange.bytes());
        ExchangeRunner runner = new ExchangeRunner(directory, settings, pool);
        Workload workload = runner.workload(exchange);
        Leftovers leftovers = new Leftovers();
        return () -> {
            leftovers.awaitGone();
            return runner.run(Contender.AUTO, exchange, workload).figures();
        };
    }
}
