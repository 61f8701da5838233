/** A real Flink cluster: a distribution's own scripts, one process per node, all on loopback. */
package io.spillway.testkit.cluster;
