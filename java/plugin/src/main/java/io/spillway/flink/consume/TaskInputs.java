package io.spillway.flink.consume;

import io.spillway.ReleasePolicy;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.backend.TaskContext;
import io.spillway.flink.observe.TaskRecord;
import io.spillway.flink.release.Reruns;
import java.util.concurrent.Executor;
import org.apache.flink.runtime.io.network.NettyShuffleEnvironment;
import org.apache.flink.runtime.io.network.metrics.InputChannelMetrics;
import org.apache.flink.runtime.shuffle.ShuffleIOOwnerContext;

/** What the gates of one task share. */
final class TaskInputs {
    final Backend backend;
    final NettyShuffleEnvironment netty;
    final Connections connections;
    final Executor waker;
    final Reruns reruns;
    final TaskRecord record;
    final ReleasePolicy releasePolicy;
    final InputChannelMetrics metrics;
    final int subtask;

    private final String name;

    TaskInputs(Gates gates, ShuffleIOOwnerContext owner, TaskContext context) {
        this.backend = gates.backend;
        this.netty = gates.netty;
        this.connections = gates.connections;
        this.waker = gates.waker;
        this.reruns = context.reruns;
        this.record = context.record();
        this.releasePolicy = context.settings().releasePolicy;
        this.metrics = new InputChannelMetrics(owner.getInputGroup(), owner.getParentGroup());
        this.subtask = owner.getExecutionAttemptID().getSubtaskIndex();
        this.name = owner.getOwnerName();
    }

    String name() {
        return name;
    }
}
