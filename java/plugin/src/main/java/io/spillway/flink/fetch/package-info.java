/** Gets the bytes of copies in few requests, for all of a TaskManager's gates together. */
package io.spillway.flink.fetch;
