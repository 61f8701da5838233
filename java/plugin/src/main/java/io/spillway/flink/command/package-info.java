/** What {@code java -jar} runs. Only {@code FlinkSetup} and {@code FlinkFiles} need Flink. */
package io.spillway.flink.command;
