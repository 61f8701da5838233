/**
 * Spillway as a shuffle service for Apache Flink. Users name {@link
 * io.spillway.flink.SpillwayShuffleServiceFactory} in their configuration, and need nothing else.
 */
package io.spillway.flink;
