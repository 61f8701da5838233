package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.flink.api.common.JobID;

/** The line that the JobManager logs at a job's end. {@code name} keeps its quotes. */
record LoggedRecord(String state, Map<String, Long> figures, String name) {
    /** A number in an exchange: its length, a tag, a timestamp, and the long. */
    static final int NUMBER_BYTES = 4 + 1 + 8 + 8;

    private static final Pattern LINE =
            Pattern.compile("(?m)Spillway record: job=(\\w+) state=(\\w+) (.*?) name=(\".*\")$");

    /** Fails unless the log has exactly one line for the job. */
    static LoggedRecord of(JobID job, String log) {
        List<MatchResult> lines =
                LINE.matcher(log)
                        .results()
                        .filter(line -> line.group(1).equals(job.toString()))
                        .toList();
        assertThat(lines).as("the records of %s", job).hasSize(1);
        Map<String, Long> figures = new LinkedHashMap<>();
        for (String figure : lines.get(0).group(3).split(" ", -1)) {
            String[] parts = figure.split("=", 2);
            figures.put(parts[0], Long.parseLong(parts[1]));
        }
        return new LoggedRecord(lines.get(0).group(2), figures, lines.get(0).group(4));
    }

    long get(String figure) {
        assertThat(figures).containsKey(figure);
        return figures.getOrDefault(figure, 0L);
    }

    /** Flink shows the same as the line, but for the zeros. */
    void assertSameAs(Map<String, ?> accumulators) {
        figures.forEach(
                (figure, value) ->
                        assertThat(String.valueOf(accumulators.get("spillway." + figure)))
                                .as(figure)
                                .isEqualTo(value == 0 ? "null" : value.toString()));
    }
}
