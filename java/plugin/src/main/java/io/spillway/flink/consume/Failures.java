package io.spillway.flink.consume;

import static java.util.stream.Collectors.toList;

import io.spillway.ReleasePolicy;
import io.spillway.StreamReceiver;
import io.spillway.flink.backend.Backend;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.release.Reruns;
import io.spillway.flink.wire.Protocol;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;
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
    IOException notFound(Source source, List<Integer> channels, String why) {
        String what =
                Advice.unreadable(
                        source.host(),
                        why.isEmpty() ? inputs.partition(channels.get(0)) + " was not found" : why);
        boolean mayBeFreed = policy != ReleasePolicy.SCHEDULER && reruns.areSafe();
        String message = mayBeFreed ? Advice.lateReader(what, policy) : Advice.heals(what);
        return Reruns.of(partitionsOf(channels), mayBeFreed, message, null);
    }

    /** For a failure that a source has sent in its stream. */
    IOException of(StreamReceiver.Kind kind, Source source, List<Integer> channels, String why) {
        if (kind == StreamReceiver.Kind.NOT_FOUND) {
            return notFound(source, channels, why);
        }
        if (kind == StreamReceiver.Kind.RELEASED) {
            String message = Advice.heals(Advice.unreadable(source.host(), why));
            return Reruns.of(partitionsOf(channels), false, message, null);
        }
        return unreadable(source, channels, why);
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
    IOException unreachable(Source source, @Nullable Throwable cause) {
        String message = Advice.heals("Spillway cannot connect to " + source.host());
        return Reruns.of(partitionsOf(channelsOf(source)), false, message, cause);
    }

    /** {@code all} are the hosts that have fallen silent together, {@code first} among them. */
    IOException silent(Source first, List<? extends Source> all) {
        List<Integer> channels = new ArrayList<>();
        all.forEach(source -> channels.addAll(channelsOf(source)));
        String hosts = first.host() + (all.size() > 1 ? " and " + (all.size() - 1) + " more" : "");
        return reruns.afterDamage(
                partitionsOf(channels), Advice.silent(hosts, backend.hostTimeout));
    }

    IOException notSpillway(Source source) {
        return new NotSpillwayException(
                "Spillway cannot read from "
                        + source.host()
                        + ", which runs Flink's own shuffle. "
                        + Protocol.SWITCH_ON_EVERYWHERE);
    }

    /** Ends the job whatever its restart strategy, since a retry would meet the same host. */
    @ThrowableAnnotation(ThrowableType.NonRecoverableError)
    static final class NotSpillwayException extends IOException {
        private static final long serialVersionUID = 1L;

        NotSpillwayException(String message) {
            super(message);
        }
    }

    /** A retry needs the channels that had ended too. */
    static List<Integer> channelsOf(Source source) {
        return Arrays.stream(source.channels()).boxed().collect(toList());
    }

    private List<ResultPartitionID> partitionsOf(List<Integer> channels) {
        return channels.stream().map(inputs::partition).distinct().collect(toList());
    }
}
