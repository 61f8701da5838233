package io.spillway.flink.remote;

import io.spillway.flink.internals.Callers;
import io.spillway.flink.release.SpillwayDescriptor;
import io.spillway.flink.wire.Protocol;
import java.io.Serializable;
import java.util.Optional;
import java.util.UUID;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.clusterframework.types.ResourceID;
import org.apache.flink.runtime.executiongraph.ExecutionAttemptID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;
import org.apache.flink.util.StringUtils;

/** Where a partition is: on its producer's TaskManager, in the remote folder, or in both. */
@Internal
public final class CopiedDescriptor extends SpillwayDescriptor {
    /** The host of a copy that job recovery has found in the remote folder alone. */
    public static final ResourceID NO_TASK_MANAGER = new ResourceID("none (a copy)");

    private static final long serialVersionUID = 1L;
    private static final int RUN_ID_AT = 20;
    private static final int RUN_ID_BYTES = 16;

    private final Terms terms;
    private final int subpartitions;

    /** What holds for all partitions of a job's run. It is the same object in many descriptors. */
    public static final class Terms implements Serializable {
        private static final long serialVersionUID = 1L;

        public final RemoteFolder run;

        /** Otherwise only a partition that does not fit its disk has a copy. */
        public final boolean isDurable;

        /** Has the producer store what job recovery needs. */
        public final boolean needsSummary;

        /** Empty if copies are not encrypted. */
        final byte[] key;

        public Terms(RemoteFolder run, boolean isDurable, boolean needsSummary, byte[] key) {
            this.key = key.clone();
            this.run = run;
            this.isDurable = isDurable;
            this.needsSummary = needsSummary;
        }
    }

    /** For a job without adaptive joins, and a partition that its release policy may free. */
    public CopiedDescriptor(
            ResourceID producer,
            PartitionConnectionInfo connection,
            ResultPartitionID partition,
            int subpartitions,
            Terms terms) {
        this(producer, connection, partition, subpartitions, terms, true, true);
    }

    public CopiedDescriptor(
            ResourceID producer,
            PartitionConnectionInfo connection,
            ResultPartitionID partition,
            int subpartitions,
            Terms terms,
            boolean mayBeFreed,
            boolean isRerunSafe) {
        super(producer, connection, partition, mayBeFreed, isRerunSafe);
        this.subpartitions = subpartitions;
        this.terms = terms;
    }

    /**
     * Each JobMaster draws a new id for its run, so even clusters with one job id share no folder.
     */
    public static String runFolderOf(JobID job, ResultPartitionID partition) {
        byte[] id = Protocol.bytesOf(partition);
        return "spillway-"
                + job
                + "-"
                + StringUtils.byteToHexString(id, RUN_ID_AT, RUN_ID_AT + RUN_ID_BYTES);
    }

    public static RemoteFolder folderOf(RemoteFolder run, ResultPartitionID partition) {
        return run.child(folderNameOf(partition));
    }

    public static String folderNameOf(ResultPartitionID partition) {
        ExecutionAttemptID task = partition.getProducerId();
        return task.getJobVertexId()
                + "-"
                + task.getSubtaskIndex()
                + "-"
                + task.getAttemptNumber()
                + "-"
                + partition.getPartitionId().getIntermediateDataSetID();
    }

    public RemoteFolder folder() {
        return folderOf(terms.run, getResultPartitionID());
    }

    /** All checks of the file are tied to this, so no other partition's copy passes for it. */
    public long fileId() {
        UUID hash = UUID.nameUUIDFromBytes(Protocol.bytesOf(getResultPartitionID()));
        return (hash.getMostSignificantBits() ^ hash.getLeastSignificantBits()) | 1;
    }

    public Terms terms() {
        return terms;
    }

    public int subpartitions() {
        return subpartitions;
    }

    /**
     * The JobMaster asks twice. As it starts to track a partition, "none" keeps a durable one
     * through the loss of its TaskManager. At the release, a TaskManager's name has that one told
     * at once.
     */
    @Override
    public Optional<ResourceID> storesLocalResourcesOn() {
        return terms.isDurable && Callers.isStartOfTracking()
                ? Optional.empty()
                : super.storesLocalResourcesOn();
    }
}
