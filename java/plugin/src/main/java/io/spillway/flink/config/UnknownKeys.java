package io.spillway.flink.config;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.toList;

import java.util.List;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.commons.text.similarity.LongestCommonSubsequence;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;

/** Keys that look like Spillway's and are not. */
final class UnknownKeys {
    private static final String PREFIX = "spillway.";
    private static final List<String> SYSTEM_PROPERTIES =
            List.of("spillway.library.path", "spillway.library.tmpdir");

    /** Two edits cover a pair of swapped letters. */
    private static final LevenshteinDistance SLIP = new LevenshteinDistance(2);

    private UnknownKeys() {}

    static List<String> in(Configuration configuration) {
        return configuration.keySet().stream()
                .filter(key -> Options.ALL.stream().noneMatch(option -> option.key().equals(key)))
                .filter(UnknownKeys::looksLikeOurs)
                .sorted()
                .collect(toList());
    }

    private static boolean looksLikeOurs(String key) {
        return normal(key).startsWith(PREFIX)
                || Options.ALL.stream().anyMatch(option -> isSlipFor(key, option));
    }

    static boolean isSlipFor(String key, ConfigOption<?> option) {
        return SLIP.apply(normal(key), option.key()) >= 0;
    }

    static boolean isSystemProperty(String key) {
        return SYSTEM_PROPERTIES.contains(key);
    }

    static String warningFor(String key) {
        return isSystemProperty(key)
                ? "Ignoring "
                        + key
                        + ", which is a system property. Pass it with -D in env.java.opts.taskmanager."
                : "Ignoring the unknown option " + key + ". Did you mean " + nearest(key) + "?";
    }

    static String errorFor(String key) {
        return "There is no option " + key + ". Did you mean " + nearest(key) + "?";
    }

    /** Shared letters count for a key, and its length against. In a tie the first key wins. */
    private static String nearest(String key) {
        LongestCommonSubsequence shared = new LongestCommonSubsequence();
        return Options.ALL.stream()
                .map(ConfigOption::key)
                .max(comparingInt(real -> 2 * shared.apply(normal(key), real) - real.length() / 2))
                .orElseThrow();
    }

    private static String normal(String key) {
        return key.strip().toLowerCase(Locale.ROOT);
    }
}
