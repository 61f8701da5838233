/** All that runs on the JobManager. None of it can reach the native library. */
package io.spillway.flink.master;
