package io.spillway.flink.consume;

import io.spillway.flink.backend.Backend;
import io.spillway.flink.release.Reruns;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** The gate for Flink 1.20. */
@Internal
public final class SpillwayInputGate extends DecodingInputGate {
    public SpillwayInputGate(SingleInputGate gate, Backend backend, Reruns reruns) {
        super(gate, backend, reruns);
    }
}
