package io.spillway.flink.internals;

import java.lang.StackWalker.StackFrame;
import java.util.Arrays;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.executiongraph.failover.FailoverStrategy;
import org.apache.flink.runtime.io.network.partition.JobMasterPartitionTracker;

/**
 * Tells a method which part of Flink has called it. A caller that is not recognised gets the answer
 * of Flink's own shuffle, so a lost TaskManager then costs more reruns, and nothing worse.
 */
@Internal
public final class Callers {
    private static final String START_OF_TRACKING = "startTrackingPartition";
    private static final StackWalker STACK =
            StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

    private Callers() {}

    /** Whether the JobMaster asks because it starts to track a partition. */
    public static boolean isStartOfTracking() {
        return caller().filter(frame -> frame.getMethodName().equals(START_OF_TRACKING))
                .isPresent();
    }

    public static boolean recognisesStartOfTracking() {
        return Arrays.stream(JobMasterPartitionTracker.class.getMethods())
                .anyMatch(method -> method.getName().equals(START_OF_TRACKING));
    }

    /** Whether the scheduler asks, on the job's main thread, because it picks tasks to restart. */
    public static boolean isFailoverStrategy() {
        return caller().map(StackFrame::getDeclaringClass)
                .filter(FailoverStrategy.class::isAssignableFrom)
                .isPresent();
    }

    /** Skips this method, the question, and the method that asks it. */
    private static Optional<StackFrame> caller() {
        return STACK.walk(frames -> frames.skip(3).findFirst());
    }
}
