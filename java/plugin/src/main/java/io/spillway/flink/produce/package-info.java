/** The result partition, its write memory, and the serving of its data. */
package io.spillway.flink.produce;
