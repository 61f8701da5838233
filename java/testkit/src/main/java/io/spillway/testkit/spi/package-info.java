/**
 * Drives Flink's shuffle interface without a cluster. A {@link io.spillway.testkit.spi.ShuffleNode}
 * is one TaskManager's network stack; two of them talk over Netty on loopback.
 */
package io.spillway.testkit.spi;
