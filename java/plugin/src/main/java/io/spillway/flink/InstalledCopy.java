package io.spillway.flink;

import java.util.Optional;
import org.apache.flink.runtime.io.network.partition.ResultPartition;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.runtime.shuffle.ShuffleServiceFactory;
import org.apache.flink.util.FlinkRuntimeException;

/**
 * The plugin in Flink's {@code lib/}, as seen from a second copy in a job's jar.
 *
 * <p>A cluster that starts inside a job, as under {@code flink run -t local}, takes its factory
 * from the job's class loader, but parses events with Flink's. Two copies would not know each
 * other's events, so the job's copy leaves all the work to the installed one.
 */
final class InstalledCopy {
    private InstalledCopy() {}

    /** Empty if this code is the installed copy, or the only one. */
    @SuppressWarnings("unchecked") // The type's arguments are Flink's, and so the same for both.
    static Optional<
                    ShuffleServiceFactory<
                            NettyShuffleDescriptor, ResultPartition, IndexedInputGate>>
            factory() {
        Class<?> own = SpillwayShuffleServiceFactory.class;
        try {
            Class<?> installed =
                    Class.forName(
                            own.getName(), false, ShuffleServiceFactory.class.getClassLoader());
            return installed == own
                    ? Optional.empty()
                    : Optional.of(
                            (ShuffleServiceFactory<
                                            NettyShuffleDescriptor,
                                            ResultPartition,
                                            IndexedInputGate>)
                                    installed.getConstructor().newInstance());
        } catch (ClassNotFoundException notInstalled) {
            return Optional.empty();
        } catch (ReflectiveOperationException failure) {
            throw new FlinkRuntimeException("The Spillway jar in lib/ cannot start.", failure);
        }
    }
}
