/** A TaskManager's native store, and what its outputs and gates share. */
package io.spillway.flink.backend;
