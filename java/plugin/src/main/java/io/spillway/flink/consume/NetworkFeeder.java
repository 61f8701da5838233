package io.spillway.flink.consume;

import java.io.IOException;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;

/** A feeder that reads through one of Flink's gates, which its owner sets up first. */
interface NetworkFeeder extends Feeder {
    SingleInputGate networkGate();

    void request() throws IOException, InterruptedException;
}
