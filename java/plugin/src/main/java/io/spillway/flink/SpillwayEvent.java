package io.spillway.flink;

import io.spillway.flink.wire.Greeting;

/**
 * Opens each channel that carries Spillway's data. It is public only because Flink creates it by
 * reflection, and every version of Spillway knows it by this name.
 */
public final class SpillwayEvent extends Greeting {
    /** For Flink's deserializer. */
    public SpillwayEvent() {}
}
