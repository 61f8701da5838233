package io.spillway.flink.consume;

/** The gate for Flink 1.20. */
final class SpillwayInputGate extends StreamGate {
    SpillwayInputGate(int gateIndex, Inputs inputs, TaskInputs task) {
        super(gateIndex, inputs, task);
    }
}
