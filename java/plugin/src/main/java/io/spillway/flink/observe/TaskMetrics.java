package io.spillway.flink.observe;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;

/** A task's gauges under {@code Shuffle.Spillway}, each over all of its outputs or inputs. */
@Internal
public final class TaskMetrics {
    private TaskMetrics() {}

    public static void registerOutputs(MetricGroup task, List<OutputFigures> outputs) {
        MetricGroup group = groupIn(task).addGroup("Output");
        registerSizes(group, outputs);
        gauge(group, "copyWaitMillis", () -> millis(sum(outputs, OutputFigures::copyWaitNanos)));
        Gauge<Double> skew =
                () -> outputs.stream().mapToDouble(OutputFigures::skew).max().orElse(1);
        group.gauge("skew", skew);
    }

    public static void registerInputs(MetricGroup task, List<InputFigures> inputs) {
        MetricGroup group = groupIn(task).addGroup("Input");
        gauge(group, "rawBytes", () -> sum(inputs, input -> input.rawBytes));
        gauge(group, "storedBytes", () -> sum(inputs, input -> input.storedBytes));
        gauge(group, "bytesFromCopy", () -> sum(inputs, input -> input.bytesFromCopy));
        gauge(group, "waitMillis", () -> millis(sum(inputs, input -> input.waiting.nanos())));
    }

    static void registerSizes(MetricGroup group, Iterable<OutputFigures> outputs) {
        gauge(group, "rawBytes", () -> sum(outputs, OutputFigures::rawBytes));
        gauge(group, "storedBytes", () -> sum(outputs, OutputFigures::storedBytes));
        gauge(group, "estimatedLz4Bytes", () -> sum(outputs, OutputFigures::estimatedLz4Bytes));
    }

    static MetricGroup groupIn(MetricGroup scope) {
        return scope.addGroup("Shuffle").addGroup("Spillway");
    }

    static void gauge(MetricGroup group, String name, LongSupplier value) {
        Gauge<Long> gauge = value::getAsLong;
        group.gauge(name, gauge);
    }

    static <T> long sum(Iterable<T> items, ToLongFunction<T> value) {
        long sum = 0;
        for (T item : items) {
            sum += value.applyAsLong(item);
        }
        return sum;
    }

    private static long millis(long nanos) {
        return TimeUnit.NANOSECONDS.toMillis(nanos);
    }
}
