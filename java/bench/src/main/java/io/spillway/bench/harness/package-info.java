/** What all benchmarks share: the command line, tables and plots. */
package io.spillway.bench.harness;
