/** Copies of partitions, in a folder on one of Flink's file systems. */
package io.spillway.flink.remote;
