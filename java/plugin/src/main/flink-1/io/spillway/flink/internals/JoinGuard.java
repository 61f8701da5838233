package io.spillway.flink.internals;

import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.apache.flink.runtime.shuffle.JobShuffleContext;

/** Flink 1 rewrites no join at run time, so no job has a guard. */
@Internal
public interface JoinGuard {
    static Optional<JoinGuard> install(JobShuffleContext job) throws ReflectiveOperationException {
        return Optional.empty();
    }

    boolean mayBeReadTwice(IntermediateDataSetID result);
}
