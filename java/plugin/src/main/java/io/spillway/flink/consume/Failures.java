package io.spillway.flink.consume;

import static java.util.stream.Collectors.toList;

import io.spillway.ReleasePolicy;
import io.spillway.StreamReceiver;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.release.Reruns;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.jspecify.annotations.Nullable;

/** Turns what went wrong with a gate's inputs into the exception that has Flink mend it. */
final class Failures {
    private final Inputs inputs;
    private final Backend backend;
    private final Reruns reruns;
    private final ReleasePolicy policy;

    Failures(Inputs inputs, TaskInputs task) {
        this.inputs = inputs;
        this.backend = task.backend;
        this.reruns = task.reruns;
        this.policy = task.releasePolicy;
    }

    /** {@code why} is the host's message, which is empty for a partition that it does not know. */
    IOException notFound(
            Source source, List<Integer> channels, String why, @Nullable Throwable cause) {
        String what =
                Advice.unreadable(
                        source.host(),
                        why.isEmpty() ? inputs.partition(channels.get(0)) + " was not found" : why);
        boolean mayBeFreed = policy != ReleasePolicy.SCHEDULER && reruns.areSafe();
        String message = mayBeFreed ? Advice.lateReader(what, policy) : Advice.heals(what);
        return Reruns.of(partitionsOf(channels), mayBeFreed, message, cause);
    }

    /** For a failure that a source has sent in its stream. */
    IOException of(StreamReceiver.Kind kind, Source source, List<Integer> channels, String why) {
        if (kind == StreamReceiver.Kind.NOT_FOUND) {
            return notFound(source, channels, why, null);
        }
        return kind == StreamReceiver.Kind.RELEASED
                ? released(source, channels, why)
                : unreadable(source, channels, why);
    }

    private IOException released(Source source, List<Integer> channels, String why) {
        String message = Advice.heals(Advice.unreadable(source.host(), why));
        return Reruns.of(partitionsOf(channels), false, message, null);
    }

    IOException unreadable(Source source, List<Integer> channels, String why) {
        return reruns.afterDamage(partitionsOf(channels), Advice.unreadable(source.host(), why));
    }

    IOException garbled(Source source, int channel, String why) {
        backend.metrics.checksumFailuresAtGates.increment();
        return reruns.afterDamage(
                partitionsOf(List.of(channel)), Advice.damagedInTransit(source.host(), why));
    }

    /** Flink's own gate reruns a producer for this too, in any job. */
    IOException unreachable(Source source, Throwable cause) {
        String message = Advice.heals("Spillway cannot connect to " + source.host());
        return Reruns.of(allOf(source), false, message, cause.getCause());
    }

    IOException silent(Source source) {
        return reruns.afterDamage(allOf(source), Advice.silent(source.host(), backend.hostTimeout));
    }

    /** A retry needs the channels that had ended too. */
    private List<ResultPartitionID> allOf(Source source) {
        return partitionsOf(Arrays.stream(source.channels()).boxed().collect(toList()));
    }

    private List<ResultPartitionID> partitionsOf(List<Integer> channels) {
        return channels.stream().map(inputs::partition).distinct().collect(toList());
    }
}
