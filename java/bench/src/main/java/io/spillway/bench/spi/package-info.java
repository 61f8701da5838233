/** Benchmarks of the shuffle alone, driven through Flink's shuffle interface. */
package io.spillway.bench.spi;
