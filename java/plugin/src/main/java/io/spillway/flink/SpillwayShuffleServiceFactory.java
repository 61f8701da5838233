package io.spillway.flink;

import io.spillway.flink.internals.JobRecovery;
import io.spillway.flink.master.SpillwayShuffleMaster;
import java.util.Optional;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.apache.flink.runtime.shuffle.ShuffleEnvironmentContext;
import org.apache.flink.runtime.shuffle.ShuffleMaster;
import org.apache.flink.runtime.shuffle.ShuffleMasterContext;
import org.apache.flink.runtime.shuffle.ShuffleServiceFactory;

/** The class to name in {@code shuffle-service-factory.class}. */
public final class SpillwayShuffleServiceFactory
        implements ShuffleServiceFactory<
                NettyShuffleDescriptor, ResultPartition, IndexedInputGate> {

    private final Optional<
                    ShuffleServiceFactory<
                            NettyShuffleDescriptor, ResultPartition, IndexedInputGate>>
            installed = InstalledCopy.factory();

    /** Fails if this jar was built for another version of Flink. */
    public SpillwayShuffleServiceFactory() {
        if (installed.isEmpty()) {
            FlinkVersionCheck.run();
        }
    }

    /** This runs on the JobManager, which never loads the native library. */
    @Override
    public ShuffleMaster<NettyShuffleDescriptor> createShuffleMaster(ShuffleMasterContext context) {
        if (installed.isPresent()) {
            return installed.get().createShuffleMaster(context);
        }
        return new SpillwayShuffleMaster(context);
    }

    @Override
    public ShuffleEnvironment<ResultPartition, IndexedInputGate> createShuffleEnvironment(
            ShuffleEnvironmentContext context) {
        if (installed.isPresent()) {
            return installed.get().createShuffleEnvironment(context);
        }
        JobRecovery.keepPartitionsIfEnabled(context.getConfiguration());
        return SpillwayShuffleEnvironment.create(context);
    }
}
