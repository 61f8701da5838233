/** What an operator sees: metrics, and the texts of failures. */
package io.spillway.flink.observe;
