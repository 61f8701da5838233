package io.spillway.bench.spi;

import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.runtime.streamrecord.StreamElementSerializer;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Made-up, repetitive JSON log lines, as strings with a random key. */
final class LogLines implements DataKind.Source {
    private static final List<String> LEVELS = List.of("INFO", "INFO", "INFO", "DEBUG", "WARN");
    private static final List<String> SERVICES = List.of("checkout", "search", "accounts", "cart");
    private static final List<String> MESSAGES =
            List.of(
                    "request completed",
                    "cache miss, loading from the database",
                    "upstream answered slowly, will retry with backoff");

    private final StreamElementSerializer<String> serializer =
            new StreamElementSerializer<>(StringSerializer.INSTANCE);
    private final SplittableRandom random = new SplittableRandom(1);
    private Instant time = Instant.parse("2025-01-01T00:00:00Z");

    @Override
    public long writeNext(DataOutputView target) throws IOException {
        time = time.plusMillis(random.nextInt(3));
        String line =
                "{\"time\":\""
                        + time
                        + "\",\"level\":\""
                        + any(LEVELS)
                        + "\",\"service\":\""
                        + any(SERVICES)
                        + "\",\"region\":\"eu-west-1\",\"message\":\""
                        + any(MESSAGES)
                        + "\",\"user\":"
                        + random.nextInt(100_000)
                        + ",\"status\":200,\"millis\":"
                        + random.nextInt(300)
                        + "}";
        serializer.serialize(new StreamRecord<>(line), target);
        return random.nextLong();
    }

    private String any(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
