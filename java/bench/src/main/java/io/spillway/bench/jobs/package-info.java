/** Benchmarks of whole Flink jobs, each beside Flink's own shuffle. */
package io.spillway.bench.jobs;
