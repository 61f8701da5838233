package io.spillway.demo;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.config.Property;

/** Counts the lines that the plugin logs, at DEBUG, when it releases a partition. */
final class ReleaseLog extends AbstractAppender implements AutoCloseable {
    private static final String LOGGER = "io.spillway.flink.produce.SpillwayResultPartition";
    private static final Pattern RELEASE =
            Pattern.compile("Released \\S+ of (?:Source: )?(\\w+).* by (\\w+)");

    private record Group(String producer, String strategy) {}

    private final LoggerContext logging = LoggerContext.getContext(false);
    private final Map<Group, Integer> partitions = new LinkedHashMap<>();

    ReleaseLog() {
        super("releases", null, null, false, Property.EMPTY_ARRAY);
        start();
        LoggerConfig logger = new LoggerConfig(LOGGER, Level.DEBUG, /* additive= */ false);
        logger.addAppender(this, Level.DEBUG, null);
        logging.getConfiguration().addLogger(LOGGER, logger);
        logging.updateLoggers();
    }

    @Override
    public synchronized void append(LogEvent event) {
        Matcher line = RELEASE.matcher(event.getMessage().getFormattedMessage());
        if (line.matches()) {
            partitions.merge(new Group(line.group(1), line.group(2)), 1, Integer::sum);
        }
    }

    synchronized void clear() {
        partitions.clear();
    }

    /** One line for each stage of the job and way of release, in the order of release. */
    synchronized List<String> summary() {
        if (partitions.isEmpty()) {
            throw new IllegalStateException(LOGGER + " has logged no release");
        }
        List<String> lines = new ArrayList<>();
        partitions.forEach(
                (group, count) ->
                        lines.add(
                                String.format(
                                        "  %d from %-14s by %s",
                                        count, group.producer(), group.strategy())));
        return lines;
    }

    @Override
    public void close() {
        logging.getConfiguration().removeLogger(LOGGER);
        logging.updateLoggers();
    }
}
