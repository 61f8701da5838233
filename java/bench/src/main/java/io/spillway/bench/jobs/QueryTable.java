package io.spillway.bench.jobs;

import static io.spillway.bench.harness.MarkdownTable.number;
import static io.spillway.bench.harness.MarkdownTable.ratio;

import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Spread;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** The times of queries on both shuffles, their total, and the query that gains least. */
final class QueryTable {
    record Times(Spread seconds, double cpuSeconds) {}

    private record Query(int number, Times flink, Times spillway) {
        double speed() {
            return flink.seconds().median() / spillway.seconds().median();
        }
    }

    private final List<Query> queries = new ArrayList<>();

    void add(int query, Times flink, Times spillway) {
        queries.add(new Query(query, flink, spillway));
    }

    String render() {
        MarkdownTable table =
                new MarkdownTable(
                        "query",
                        "Flink, seconds",
                        "Spillway, seconds",
                        "speed, wall",
                        "Flink, CPU seconds",
                        "Spillway, CPU seconds",
                        "speed, CPU");
        for (Query query : queries) {
            table.add(
                    Integer.toString(query.number()),
                    query.flink().seconds().format(2),
                    query.spillway().seconds().format(2),
                    ratio(query.speed(), 1),
                    number(query.flink().cpuSeconds(), 2),
                    number(query.spillway().cpuSeconds(), 2),
                    ratio(query.flink().cpuSeconds(), query.spillway().cpuSeconds()));
        }
        double flink = total(query -> query.flink().seconds().median());
        double spillway = total(query -> query.spillway().seconds().median());
        double flinkCpu = total(query -> query.flink().cpuSeconds());
        double spillwayCpu = total(query -> query.spillway().cpuSeconds());
        table.add(
                "total",
                number(flink, 2),
                number(spillway, 2),
                ratio(flink, spillway),
                number(flinkCpu, 2),
                number(spillwayCpu, 2),
                ratio(flinkCpu, spillwayCpu));
        Query worst = Collections.min(queries, Comparator.comparingDouble(Query::speed));
        return String.format(
                "%s%nThe worst is query %d, at %s.%n",
                table.render(), worst.number(), ratio(worst.speed(), 1));
    }

    private double total(ToDoubleFunction<Query> seconds) {
        return queries.stream().mapToDouble(seconds).sum();
    }
}
