package io.spillway.bench.exchange;

import io.spillway.bench.harness.Machine;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One case to measure. Its name says all about it, as in {@code 200x200-256k-by8-cold}.
 *
 * @param kibEach what each producer writes
 * @param hosts how many other TaskManagers the producers are on; 0 puts them on the consumers' own
 * @param atOnce how many consumers read at a time; as many producers write, up to one for each core
 * @param isCold whether the files leave the page cache between writing and reading
 */
record Exchange(int producers, int consumers, int kibEach, int hosts, int atOnce, boolean isCold) {
    static final String GRAMMAR = "PRODUCERSxCONSUMERS-KIBk[-local|-onHOSTS][-byREADERS][-cold]";

    private static final Exchange SMALL = new Exchange(200, 200, 256, 1, 1, false);
    private static final Exchange SMALL_LOCAL = new Exchange(200, 200, 256, 0, 1, false);
    private static final Exchange MEDIUM = new Exchange(100, 100, 4096, 1, 1, false);
    private static final Exchange LARGE = new Exchange(1000, 1000, 1024, 1, 1, false);

    private static final List<Exchange> STANDARD =
            List.of(
                    SMALL,
                    SMALL.readBy(Machine.CORES),
                    SMALL.readBy(8),
                    SMALL.cold(true),
                    SMALL_LOCAL,
                    SMALL_LOCAL.readBy(Machine.CORES),
                    SMALL_LOCAL.cold(true),
                    MEDIUM,
                    MEDIUM.readBy(Machine.CORES),
                    MEDIUM.readBy(8),
                    MEDIUM.cold(true));

    /** All records are in one array, on the heap. */
    private static final long MAX_BYTES = 1536L << 20;

    private static final int MAX_CONSUMERS = 32_768;
    private static final String NUMBER = "([1-9]\\d{0,6})";
    private static final Pattern NAME =
            Pattern.compile("NxN-Nk(-local|-onN)?(?:-byN)?(-cold)?".replace("N", NUMBER));

    Exchange {
        if (1024L * producers * kibEach > MAX_BYTES || consumers > MAX_CONSUMERS) {
            throw new IllegalArgumentException(
                    "An exchange has at most 1536 MiB and " + MAX_CONSUMERS + " consumers");
        }
    }

    /** Takes one exchange's name, or {@code standard} or {@code full}. */
    static Stream<Exchange> named(String name) {
        return switch (name) {
            case "standard" -> STANDARD.stream();
            case "full" -> Stream.concat(STANDARD.stream(), Stream.of(LARGE, LARGE.cold(true)));
            default -> Stream.of(parse(name));
        };
    }

    private static Exchange parse(String name) {
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    "'" + name + "' is not standard, full or " + GRAMMAR);
        }
        return new Exchange(
                numberOrOne(parts, 1),
                numberOrOne(parts, 2),
                numberOrOne(parts, 3),
                "-local".equals(parts.group(4)) ? 0 : numberOrOne(parts, 5),
                numberOrOne(parts, 6),
                parts.group(7) != null);
    }

    private static int numberOrOne(Matcher parts, int group) {
        return parts.group(group) == null ? 1 : Integer.parseInt(parts.group(group));
    }

    String name() {
        return (producers + "x" + consumers + "-" + kibEach + "k")
                + (hosts == 0 ? "-local" : hosts == 1 ? "" : "-on" + hosts)
                + (atOnce == 1 ? "" : "-by" + atOnce)
                + (isCold ? "-cold" : "");
    }

    int bytes() {
        return 1024 * producers * kibEach;
    }

    long channels() {
        return (long) producers * consumers;
    }

    Exchange readBy(int readers) {
        return new Exchange(producers, consumers, kibEach, hosts, readers, isCold);
    }

    Exchange cold(boolean cold) {
        return new Exchange(producers, consumers, kibEach, hosts, atOnce, cold);
    }

    /** The same, cut down to a size that can be repeated until the JIT has settled. */
    Exchange warmUp() {
        int fewerProducers = Math.min(producers, SMALL.producers);
        int fewerConsumers = Math.min(consumers, SMALL.consumers);
        int lessKib = (int) Math.max(1, (long) kibEach * fewerConsumers / consumers);
        return new Exchange(fewerProducers, fewerConsumers, lessKib, hosts, atOnce, isCold);
    }
}
