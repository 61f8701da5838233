/** The options, and their checked values. */
package io.spillway.flink.config;
