/** The gate, and the sources that it reads. */
package io.spillway.flink.consume;
