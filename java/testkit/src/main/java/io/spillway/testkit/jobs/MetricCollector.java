package io.spillway.testkit.jobs;

import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.JobID;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.Metric;
import org.apache.flink.metrics.MetricConfig;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/** Sees an embedded cluster's metrics the way an operator's reporter does. */
public final class MetricCollector implements MetricReporter {
    private static final Map<String, MetricCollector> BY_ID = new ConcurrentHashMap<>();

    private final String id = UUID.randomUUID().toString();
    private final Map<Gauge<?>, String> spillwayGauges = new ConcurrentHashMap<>();
    private final Map<String, Gauge<?>> restartsByJob = new ConcurrentHashMap<>();
    private final Queue<Counter> remoteBytes = new ConcurrentLinkedQueue<>();

    MetricCollector() {}

    /** The options that make a cluster report to this collector. */
    Settings register() {
        BY_ID.put(id, this);
        return Settings.DEFAULTS
                .with("metrics.reporter.collector.factory.class", Factory.class.getName())
                .with("metrics.reporter.collector.id", id);
    }

    /** One of Spillway's gauges, summed over the live TaskManagers. */
    public long spillway(String name) {
        return spillwayGauges.entrySet().stream()
                .filter(gauge -> gauge.getValue().equals(name))
                .map(gauge -> (Long) gauge.getKey().getValue())
                .reduce(Long::sum)
                .orElseThrow(
                        () ->
                                new IllegalStateException(
                                        "No TaskManager reports Shuffle.Spillway." + name));
    }

    /** The bytes that all tasks so far have received over Netty. */
    public long remoteBytes() {
        return remoteBytes.stream().mapToLong(Counter::getCount).sum();
    }

    public long restarts(JobID job) {
        return (Long) Objects.requireNonNull(restartsByJob.get(job.toString())).getValue();
    }

    @Override
    public void notifyOfAddedMetric(Metric metric, String name, MetricGroup group) {
        if (name.equals("numRestarts")) {
            restartsByJob.put(group.getAllVariables().get("<job_id>"), (Gauge<?>) metric);
            return;
        }
        String identifier = group.getMetricIdentifier(name);
        if (identifier.endsWith(".Status.Shuffle.Spillway." + name)) {
            spillwayGauges.put((Gauge<?>) metric, name);
        } else if (identifier.endsWith(".Shuffle.Netty.Input.numBytesInRemote")) {
            remoteBytes.add((Counter) metric);
        }
    }

    @Override
    public void notifyOfRemovedMetric(Metric metric, String name, MetricGroup group) {
        // The figures of jobs and tasks stay, to be read after their end.
        if (metric instanceof Gauge<?> gauge) {
            spillwayGauges.remove(gauge);
        }
    }

    @Override
    public void open(MetricConfig config) {}

    @Override
    public void close() {
        BY_ID.remove(id);
    }

    /** Found by Flink's service loader. */
    public static final class Factory implements MetricReporterFactory {
        @Override
        public MetricReporter createMetricReporter(Properties properties) {
            return Objects.requireNonNull(BY_ID.get(properties.getProperty("id")));
        }
    }
}
