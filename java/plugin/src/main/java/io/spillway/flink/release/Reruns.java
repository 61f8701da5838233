package io.spillway.flink.release;

import io.spillway.flink.observe.Advice;
import io.spillway.flink.wire.MissingInputsException;
import java.io.IOException;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.PartitionConnectionException;
import org.apache.flink.runtime.shuffle.ShuffleDescriptor;
import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;
import org.jspecify.annotations.Nullable;

/**
 * Whether one task may have Flink run finished producers again. In a job with {@link AdaptiveJoins}
 * it needs the JobMaster's word for that. Without it, only what has a durable copy is freed by
 * consumption, and damage fails the job.
 */
@Internal
public final class Reruns {
    private volatile boolean hasAdaptiveJoins;
    private volatile boolean isVouchedFor;

    public void learnFrom(Configuration job) {
        hasAdaptiveJoins = AdaptiveJoins.arePossibleIn(job);
    }

    /** Takes the descriptor of any input or output. */
    public void learnFrom(ShuffleDescriptor partition) {
        if (partition instanceof SpillwayDescriptor
                && ((SpillwayDescriptor) partition).isRerunSafe()) {
            isVouchedFor = true;
        }
    }

    /** Known by the time that the task's outputs and inputs are set up. */
    public boolean areSafe() {
        return isVouchedFor || !hasAdaptiveJoins;
    }

    /**
     * What the task throws when an input is damaged, or its host cannot read it.
     *
     * @param what the facts, to which this adds what happens next
     */
    public IOException afterDamage(List<ResultPartitionID> partitions, String what) {
        return areSafe()
                ? of(partitions, false, Advice.heals(what), null)
                : new RerunRefusedException(Advice.cannotHeal(what));
    }

    /**
     * Makes the scheduler run producers again, in any job. That is for data that Flink itself has
     * given up or lost, and for late readers, which only a job with safe reruns has.
     */
    public static PartitionConnectionException of(
            List<ResultPartitionID> partitions,
            boolean wereFreed,
            String message,
            @Nullable Throwable cause) {
        IOException why = new IOException(message, cause);
        // Of this class and unwrapped, because cached datasets test for it.
        return partitions.size() > 1 || wereFreed
                ? new MissingInputsException(partitions, wereFreed, why)
                : new PartitionConnectionException(partitions.get(0), why);
    }

    /** Ends the job whatever its restart strategy, since a retry would meet the same bytes. */
    @ThrowableAnnotation(ThrowableType.NonRecoverableError)
    private static final class RerunRefusedException extends IOException {
        private static final long serialVersionUID = 1L;

        RerunRefusedException(String message) {
            super(message);
        }
    }
}
