package io.spillway.flink.wire;

import io.spillway.flink.internals.Callers;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.runtime.io.network.partition.consumer.PartitionConnectionException;

/**
 * Tells the scheduler of all the inputs that a gate knows to be missing.
 *
 * <p>Flink asks a failure for one partition, so 50 missing ones would cost 50 restarts. It shows a
 * shuffle no failure either. So the moment at which it asks is the one at which the JobManager's
 * side of the plugin hears of the others.
 */
@Internal
public final class MissingInputsException extends PartitionConnectionException {
    private static final long serialVersionUID = 1L;
    private static final Set<Consumer<MissingInputsException>> LISTENERS =
            ConcurrentHashMap.newKeySet();

    private final ResultPartitionID[] missing;
    private final boolean wereFreed;

    /** {@code wereFreed} says that release by consumption may be why they are missing. */
    public MissingInputsException(
            List<ResultPartitionID> missing, boolean wereFreed, Throwable cause) {
        super(missing.get(0), cause);
        this.missing = missing.toArray(new ResultPartitionID[0]);
        this.wereFreed = wereFreed;
    }

    /** It is called on the main thread of the job that failed, before that decides on reruns. */
    public static void addListener(Consumer<MissingInputsException> listener) {
        LISTENERS.add(listener);
    }

    public static void removeListener(Consumer<MissingInputsException> listener) {
        LISTENERS.remove(listener);
    }

    public List<ResultPartitionID> missing() {
        return List.of(missing);
    }

    public boolean wereFreed() {
        return wereFreed;
    }

    @Override
    public ResultPartitionID getPartitionId() {
        // Any other caller may be on a thread that must not touch the job.
        if (Callers.isFailoverStrategy()) {
            LISTENERS.forEach(listener -> listener.accept(this));
        }
        return super.getPartitionId();
    }
}
