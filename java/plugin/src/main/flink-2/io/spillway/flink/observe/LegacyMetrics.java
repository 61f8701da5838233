package io.spillway.flink.observe;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** Flink 2 has dropped the older names of a task's network metrics. */
@Internal
public final class LegacyMetrics {
    private LegacyMetrics() {}

    public static void register(
            boolean isDetailed,
            MetricGroup task,
            List<ResultPartition> outputs,
            List<SingleInputGate> inputs) {}
}
