package io.spillway.testkit.spi;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;

/** A metric group that keeps the gauges registered under it, by their dotted names. */
final class GaugeCollector extends UnregisteredMetricsGroup {
    private final String prefix;
    private final Map<String, Gauge<?>> gauges;

    GaugeCollector() {
        this("", new ConcurrentHashMap<>());
    }

    private GaugeCollector(String prefix, Map<String, Gauge<?>> gauges) {
        this.prefix = prefix;
        this.gauges = gauges;
    }

    @Override
    public <T, G extends Gauge<T>> G gauge(String name, G gauge) {
        gauges.put(prefix + name, gauge);
        return gauge;
    }

    @Override
    public MetricGroup addGroup(String name) {
        return new GaugeCollector(prefix + name + ".", gauges);
    }

    long value(String name) {
        Gauge<?> gauge = gauges.get(name);
        if (gauge == null) {
            throw new IllegalArgumentException("No gauge " + name + " among " + gauges.keySet());
        }
        return ((Number) gauge.getValue()).longValue();
    }
}
