package io.spillway.flink.remote;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/**
 * A small object in a run's folder that its JobMaster renews. It tells live runs from dead ones,
 * and proves to a TaskManager that it sees the JobManager's folder.
 */
@Internal
public final class Lease {
    /** A run whose lease is this old is dead, and any JobManager may delete it. */
    public static final Duration EXPIRY = Duration.ofDays(1);

    static final String NAME = "lease";

    private static final Pattern TEXT =
            Pattern.compile("spillway lease 1\nrenewed (\\d{1,15})\nevery (\\d{1,15})\n");
    private static final int MISSED_RENEWALS = 3;

    public final Instant renewed;
    private final Duration period;

    private Lease(Instant renewed, Duration period) {
        this.renewed = renewed;
        this.period = period;
    }

    public static void write(RemoteFolder run, Instant now, Duration period) throws IOException {
        String text =
                "spillway lease 1\nrenewed "
                        + now.toEpochMilli()
                        + "\nevery "
                        + period.toMillis()
                        + "\n";
        run.child(NAME).put(text.getBytes(UTF_8));
    }

    /** Empty if the folder has none that this version can read. */
    public static Optional<Lease> read(Entry run) throws IOException {
        Matcher text = TEXT.matcher(new String(run.child(NAME).readOrFail(100), UTF_8));
        if (!text.matches()) {
            return Optional.empty();
        }
        Instant renewed = Instant.ofEpochMilli(Long.parseLong(text.group(1)));
        return Optional.of(new Lease(renewed, Duration.ofMillis(Long.parseLong(text.group(2)))));
    }

    /** However short {@code age} is, a run that has not missed several renewals is alive. */
    public boolean isOlderThan(Duration age) {
        Duration silence = Duration.between(renewed, Instant.now());
        return silence.compareTo(age) > 0
                && silence.compareTo(period.multipliedBy(MISSED_RENEWALS)) > 0;
    }
}
