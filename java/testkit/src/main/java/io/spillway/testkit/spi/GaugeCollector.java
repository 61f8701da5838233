package io.spillway.testkit.spi;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.Gauge;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.metrics.SimpleCounter;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;

/** A metric group that keeps the gauges and counters registered under it, by their dotted names. */
public final class GaugeCollector extends UnregisteredMetricsGroup {
    private final String prefix;
    private final Map<String, Gauge<?>> gauges;

    public GaugeCollector() {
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

    @Override
    public Counter counter(String name) {
        Counter counter = new SimpleCounter();
        gauges.put(prefix + name, (Gauge<Long>) counter::getCount);
        return counter;
    }

    @Override
    public MetricGroup addGroup(int name) {
        return addGroup(Integer.toString(name));
    }

    public Set<String> names() {
        return gauges.keySet();
    }

    public long value(String name) {
        Gauge<?> gauge = gauges.get(name);
        if (gauge == null) {
            throw new IllegalArgumentException("No gauge " + name + " among " + gauges.keySet());
        }
        return ((Number) gauge.getValue()).longValue();
    }
}
