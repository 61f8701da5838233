/** Whole Flink jobs, and an embedded cluster that runs them on either shuffle. */
package io.spillway.testkit.jobs;
