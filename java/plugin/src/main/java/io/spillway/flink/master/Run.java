package io.spillway.flink.master;

import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.flink.remote.Summary;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.apache.flink.api.common.JobID;
import org.apache.flink.runtime.io.network.partition.ResultPartitionID;

/** The copies that one JobMaster's tasks have written. */
final class Run {
    final JobID job;
    final CopiedDescriptor.Terms terms;
    private final RemoteFolder folder;
    final Set<ResultPartitionID> partitions = ConcurrentHashMap.newKeySet();

    /** Deleting a folder's last child makes some object stores write the folder anew. */
    private final ReadWriteLock deleting = new ReentrantReadWriteLock();

    private volatile boolean goesAsAWhole;

    Run(JobID job, CopiedDescriptor.Terms terms) {
        this.job = job;
        this.terms = terms;
        this.folder = terms.run;
    }

    /** A job's end releases its partitions one by one, which would cost requests for each. */
    void skipSingleDeletes() {
        goesAsAWhole = true;
    }

    void delete(ResultPartitionID partition) {
        deleting.readLock().lock();
        try {
            // Only its TaskManager knows whether a partition has overflowed, and deletes it.
            if (terms.isDurable && !goesAsAWhole) {
                CopiedDescriptor.folderOf(folder, partition).delete();
            }
        } finally {
            deleting.readLock().unlock();
        }
    }

    void deleteAll() {
        skipSingleDeletes();
        deleting.writeLock().lock();
        try {
            folder.delete();
        } finally {
            deleting.writeLock().unlock();
        }
    }

    /** Asks the store, and says yes if that does not answer. */
    boolean mayHoldFinishedCopy() {
        try {
            for (ResultPartitionID partition : partitions) {
                RemoteFolder copy = CopiedDescriptor.folderOf(folder, partition);
                if (copy.call("look into", () -> {}, files -> Summary.exists(files, copy))) {
                    return true;
                }
            }
            return false;
        } catch (IOException unknown) {
            return true;
        }
    }
}
