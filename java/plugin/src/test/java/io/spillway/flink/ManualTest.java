package io.spillway.flink;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.Store;
import io.spillway.StoreOptions;
import io.spillway.flink.config.Options;
import io.spillway.flink.config.Settings;
import io.spillway.flink.observe.JobFigure;
import io.spillway.flink.observe.SpillwayMetrics;
import io.spillway.flink.observe.TaskMetrics;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual lists exactly the options and the metrics that exist. */
class ManualTest {
    @Test
    void configurationListsEveryOptionWithItsValuesAndDefault() throws Exception {
        List<Object> declared = new ArrayList<>();
        for (Field field : Options.class.getFields()) {
            if (field.getType() == ConfigOption.class) {
                declared.add(field.get(null));
            }
        }
        assertThat(declared).containsExactlyInAnyOrderElementsOf(Options.ALL);
        assertThat(matches("configuration.md", "(?m)^\\| (`spillway\\.[^|]*\\|[^|]*\\|[^|]*) \\|"))
                .containsExactlyElementsOf(
                        Options.ALL.stream().map(ManualTest::row).collect(toList()));
    }

    private static String row(ConfigOption<?> option) {
        if (!option.hasDefaultValue()) {
            String kind = option.equals(Options.REMOTE_DIR) ? "a URI" : "a size";
            return "`" + option.key() + "` | " + kind + " | none";
        }
        if (option.defaultValue() instanceof Boolean) {
            return "`" + option.key() + "` | `true`, `false` | `" + option.defaultValue() + "`";
        }
        Enum<?> standard = (Enum<?>) option.defaultValue();
        String values =
                Arrays.stream(standard.getDeclaringClass().getEnumConstants())
                        .map(value -> "`" + Settings.nameOf(value) + "`")
                        .collect(joining(", "));
        return "`" + option.key() + "` | " + values + " | `" + Settings.nameOf(standard) + "`";
    }

    @Test
    void metricsListsEveryGauge(@TempDir Path folder) throws Exception {
        List<String> registered = new ArrayList<>();
        MetricGroup group =
                new UnregisteredMetricsGroup() {
                    @Override
                    public MetricGroup addGroup(String name) {
                        return this;
                    }

                    @Override
                    public <T, G extends Gauge<T>> G gauge(String name, G gauge) {
                        registered.add(name);
                        return gauge;
                    }
                };
        new SpillwayMetrics(Store.open(new StoreOptions(folder)), figure -> 0, 1, group)
                .closeStore();
        TaskMetrics.registerOutputs(group, List.of());
        TaskMetrics.registerInputs(group, List.of());
        assertThat(matches("metrics.md", "(?m)^\\| `(?:Output\\.|Input\\.)?([a-z]\\w+)` \\|"))
                .containsExactlyInAnyOrderElementsOf(registered);
    }

    @Test
    void metricsListsEveryAccumulator() throws Exception {
        assertThat(matches("metrics.md", "(?m)^\\| `(spillway\\.\\w+)` \\|"))
                .containsExactlyElementsOf(
                        Arrays.stream(JobFigure.values())
                                .map(figure -> figure.accumulator)
                                .collect(toList()));
    }

    @Test
    void theExampleOfARecordHasTheFiguresOfTheLog() throws Exception {
        assertThat(matches("metrics.md", " (\\w+)=\\d+(?= )"))
                .containsExactlyElementsOf(
                        Arrays.stream(JobFigure.values())
                                .filter(figure -> figure != JobFigure.AWAITING_READERS)
                                .map(figure -> figure.label)
                                .collect(toList()));
    }

    private static List<String> matches(String page, String pattern) throws IOException {
        String text = Files.readString(Path.of(System.getProperty("test.root"), "docs", page));
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .collect(toList());
    }
}
