/** What all benchmarks share: the command line, turns, tables and plots. */
package io.spillway.bench.harness;
