/** The events and messages that producers and consumers exchange. */
package io.spillway.flink.wire;
