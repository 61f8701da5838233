package io.spillway;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.Properties;

/** Which build the jar is. */
final class Build {
    static final String UNKNOWN = "unknown";

    private static final Properties PROPERTIES = read();

    static final String VERSION = PROPERTIES.getProperty("version", UNKNOWN);
    static final String COMMIT = PROPERTIES.getProperty("commit", UNKNOWN);

    private Build() {}

    static String describe(String version, String commit) {
        return version + " (commit " + commit + ")";
    }

    private static Properties read() {
        try (InputStream input = Build.class.getResourceAsStream("build.properties")) {
            Properties properties = new Properties();
            properties.load(Objects.requireNonNull(input, "the jar lacks build.properties"));
            return properties;
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }
}
