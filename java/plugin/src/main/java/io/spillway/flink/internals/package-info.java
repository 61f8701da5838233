/**
 * All that relies on more than Flink's public classes promise. Each class says what it gets us, and
 * what happens on a Flink where it does not work.
 */
package io.spillway.flink.internals;
