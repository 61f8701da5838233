package io.spillway.flink.observe;

import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.io.network.metrics.NettyShuffleMetricFactory;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** The older names of a task's network metrics. Flink registers them for its own shuffle alone. */
@Internal
public final class LegacyMetrics {
    private LegacyMetrics() {}

    @SuppressWarnings("deprecation")
    public static void register(
            boolean isDetailed,
            MetricGroup task,
            List<ResultPartition> outputs,
            List<SingleInputGate> inputs) {
        NettyShuffleMetricFactory.registerLegacyNetworkMetrics(
                isDetailed,
                task,
                outputs.toArray(new ResultPartition[0]),
                inputs.toArray(new SingleInputGate[0]));
    }
}
