/** The rules of release by consumption, which JobManager and TaskManager both follow. */
package io.spillway.flink.release;
