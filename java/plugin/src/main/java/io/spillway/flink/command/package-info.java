/**
 * What {@code java -jar} runs. Only {@code FlinkSetup}, {@code FlinkFiles} and {@code InstallCheck}
 * need Flink.
 */
package io.spillway.flink.command;
