package io.spillway.flink.internals;

import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.io.network.NettyShuffleServiceFactory;
import org.apache.flink.runtime.shuffle.ShuffleServiceOptions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a TaskManager keep its partitions while it has no JobManager, as job recovery needs.
 *
 * <p>Flink does that only if the configured factory is its own, by name. It looks at the name after
 * it has made the shuffle environment, and for nothing else, so the name can be put back by then.
 */
@Internal
public final class JobRecovery {
    private static final Logger LOG = LoggerFactory.getLogger(JobRecovery.class);

    private JobRecovery() {}

    public static void keepPartitionsIfEnabled(Configuration taskManagerOptions) {
        if (!taskManagerOptions.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED)) {
            return;
        }
        try {
            taskManagerOptions.set(
                    ShuffleServiceOptions.SHUFFLE_SERVICE_FACTORY_CLASS,
                    NettyShuffleServiceFactory.class.getName());
        } catch (UnsupportedOperationException frozen) {
            LOG.warn(
                    "This TaskManager's configuration is read-only, as in a MiniCluster. After a JobManager failover, its partitions will be produced again.");
        }
    }
}
