package io.spillway.flink;

import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** The gate for Flink 1.20. */
final class SpillwayInputGate extends DecodingInputGate {
    SpillwayInputGate(SingleInputGate gate, Backend backend) {
        super(gate, backend);
    }
}
