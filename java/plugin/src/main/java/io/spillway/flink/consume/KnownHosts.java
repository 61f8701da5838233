package io.spillway.flink.consume;

import io.spillway.flink.wire.Protocol;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.jspecify.annotations.Nullable;

/**
 * The TaskManagers that have greeted this one, with their service partitions. Another may run
 * Flink's own shuffle, and would close the connection on a message of Spillway's.
 */
final class KnownHosts {
    /** Nobody tells a TaskManager that another has gone. Forgetting costs one round trip. */
    private static final int MAX_HOSTS = 10_000;

    private final Map<ResourceID, ResultPartitionID> services = new ConcurrentHashMap<>();

    /** Until when each host that a gate gave up on is passed over, where there are copies. */
    private final Map<ResourceID, Long> lostUntil = new ConcurrentHashMap<>();

    /** Spares the next gates the wait for the same deadline. */
    void noteLost(ResourceID host, Duration time) {
        long now = System.nanoTime();
        lostUntil.values().removeIf(until -> until - now < 0);
        lostUntil.put(host, now + time.toNanos());
    }

    boolean isLost(ResourceID host) {
        Long until = lostUntil.get(host);
        return until != null && until - System.nanoTime() > 0;
    }

    @Nullable ResultPartitionID serviceOf(ResourceID host) {
        return services.get(host);
    }

    void add(ResourceID host) {
        if (services.size() >= MAX_HOSTS) {
            services.clear();
        }
        services.computeIfAbsent(host, Protocol::serviceOf);
    }

    void forget(ResourceID host) {
        services.remove(host);
    }
}
