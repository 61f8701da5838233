package io.spillway.flink.observe;

import static java.util.stream.Collectors.toList;

import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.metrics.groups.AbstractMetricGroup;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.JsonNodeFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;
import org.jspecify.annotations.Nullable;

/**
 * The jobs and vertices that have data on a TaskManager. Their gauges outlive the tasks, and go
 * with the data. Changes take the monitor, and gauges never do.
 */
@Internal
public final class DiskUsers {
    // These keep the text under the 64 KiB that Flink can send of a gauge.
    private static final int JOBS_SHOWN = 10;
    private static final int VERTICES_SHOWN = 5;

    private final Map<String, Job> jobs = new ConcurrentHashMap<>();

    private static final class Job {
        final Map<String, Vertex> vertices = new ConcurrentHashMap<>();
        volatile Origin origin;
        MetricGroup group;

        Job(Origin origin) {
            this.origin = origin;
            this.group = TaskMetrics.groupIn(origin.jobScope);
            TaskMetrics.gauge(group, "diskBytesInUse", this::bytes);
        }

        /** Job recovery keeps data through a failover, at which Flink makes the scope anew. */
        void moveTo(Origin newer) {
            close(group);
            origin = newer;
            group = TaskMetrics.groupIn(newer.jobScope);
            TaskMetrics.gauge(group, "diskBytesInUse", this::bytes);
            vertices.values().forEach(vertex -> vertex.registerIn(group));
        }

        long bytes() {
            return TaskMetrics.sum(vertices.values(), Vertex::bytes);
        }
    }

    private static final class Vertex {
        final Set<OutputFigures> outputs = ConcurrentHashMap.newKeySet();
        final Origin origin;
        @Nullable MetricGroup group;

        Vertex(Origin origin) {
            this.origin = origin;
        }

        void registerIn(MetricGroup job) {
            group = job.addGroup("task_id", origin.vertexId);
            MetricGroup named = group.addGroup("task_name", origin.vertexName);
            TaskMetrics.gauge(named, "diskBytesInUse", this::bytes);
            TaskMetrics.registerSizes(named, outputs);
        }

        long bytes() {
            return TaskMetrics.sum(outputs, OutputFigures::diskBytesInUse);
        }
    }

    public synchronized void add(Origin origin, OutputFigures output) {
        Job job = jobs.computeIfAbsent(origin.jobId, first -> new Job(origin));
        if (!job.origin.jobScope.equals(origin.jobScope)) {
            job.moveTo(origin);
        }
        Vertex vertex = job.vertices.computeIfAbsent(origin.vertexId, first -> new Vertex(origin));
        if (vertex.group == null) {
            vertex.registerIn(job.group);
        }
        vertex.outputs.add(output);
    }

    /** A second call does nothing. */
    public synchronized void remove(Origin origin, OutputFigures output) {
        Job job = jobs.get(origin.jobId);
        Vertex vertex = job == null ? null : job.vertices.get(origin.vertexId);
        if (job == null || vertex == null) {
            return;
        }
        vertex.outputs.remove(output);
        if (vertex.outputs.isEmpty()) {
            job.vertices.remove(origin.vertexId);
            close(vertex.group);
        }
        if (job.vertices.isEmpty()) {
            jobs.remove(origin.jobId);
            close(job.group);
        }
    }

    public long bytesOf(String jobId) {
        Job job = jobs.get(jobId);
        return job == null ? 0 : job.bytes();
    }

    private static void close(@Nullable MetricGroup group) {
        if (group instanceof AbstractMetricGroup) {
            ((AbstractMetricGroup<?>) group).close();
        }
    }

    /**
     * For the REST API, which mixes up the TaskManagers in a job's scope, and never forgets a gauge
     * in a TaskManager's.
     */
    String toJson() {
        ArrayNode all = JsonNodeFactory.instance.arrayNode();
        for (Map.Entry<Job, Long> job : largest(jobs.values(), Job::bytes, JOBS_SHOWN)) {
            Origin owner = job.getKey().origin;
            ArrayNode vertices =
                    describe(all, owner.jobId, owner.jobName, job.getValue()).putArray("vertices");
            for (Map.Entry<Vertex, Long> vertex :
                    largest(job.getKey().vertices.values(), Vertex::bytes, VERTICES_SHOWN)) {
                Origin origin = vertex.getKey().origin;
                describe(vertices, origin.vertexId, origin.vertexName, vertex.getValue());
            }
        }
        return all.toString();
    }

    private static ObjectNode describe(ArrayNode list, String id, String name, long bytes) {
        return list.addObject()
                .put("id", id)
                .put("name", Origin.shortened(name))
                .put("bytes", bytes);
    }

    /** Each size is taken once, since it may change during the sort. */
    private static <T> Collection<Map.Entry<T, Long>> largest(
            Collection<T> items, ToLongFunction<T> size, int count) {
        return items.stream()
                .map(item -> Map.entry(item, size.applyAsLong(item)))
                .sorted(Map.Entry.<T, Long>comparingByValue().reversed())
                .limit(count)
                .collect(toList());
    }
}
