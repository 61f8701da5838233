package io.spillway.flink.master;

import io.spillway.flink.config.JobSettings;
import io.spillway.flink.config.Settings;
import io.spillway.flink.internals.JobOptions;
import io.spillway.flink.internals.JoinGuard;
import io.spillway.flink.observe.Advice;
import io.spillway.flink.observe.Warnings;
import io.spillway.flink.release.AdaptiveJoins;
import java.util.List;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.runtime.shuffle.PartitionDescriptor;

/** What a job's options and graph allow its partitions. */
final class JobRules {
    final List<String> mistakes;
    final boolean wantsCopies;

    /** False if that is not known. Then each task judges by the job's options. */
    final boolean areRerunsSafe;

    /** Whether a task would take reruns for unsafe, unless it is told. */
    final boolean hasAdaptiveJoins;

    private final Optional<JoinGuard> guard;
    private final Warnings warnings;

    /** For a job that Flink has not registered, and so has the cluster's options. */
    JobRules(Settings cluster, Warnings warnings) {
        this(cluster, new Configuration(), Optional.empty(), false, warnings);
    }

    private JobRules(
            Settings cluster,
            Configuration options,
            Optional<JoinGuard> guard,
            boolean areRerunsSafe,
            Warnings warnings) {
        JobSettings settings = new JobSettings(cluster, options);
        this.mistakes = settings.mistakes;
        this.wantsCopies = settings.wantsCopies;
        this.areRerunsSafe = areRerunsSafe;
        this.hasAdaptiveJoins = guard.isPresent() || AdaptiveJoins.areListedIn(options);
        this.guard = guard;
        this.warnings = warnings;
    }

    /** Reads the job's options, and sets its guard. A failure here would end the JobManager. */
    static JobRules of(JobShuffleContext job, Settings cluster, Warnings warnings) {
        Configuration options = new Configuration();
        try {
            options = JobOptions.of(job);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            warnings.once(Advice.cannotSeeOptions(failure));
        }
        Optional<JoinGuard> guard;
        try {
            guard = JoinGuard.install(job);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            warnings.once(Advice.cannotGuard(failure));
            return new JobRules(cluster, options, Optional.empty(), false, warnings);
        }
        return new JobRules(cluster, options, guard, true, warnings);
    }

    /** Whether the result must stay for readers that would come late, or one by one. */
    boolean keeps(PartitionDescriptor partition) {
        // Flink restarts the parts of a pointwise exchange one by one, so a second consumer there
        // would cost a restart for each producer.
        if (!partition.isAllToAllDistribution() && partition.getTotalNumberOfPartitions() > 1) {
            return true;
        }
        try {
            return guard.isPresent() && guard.get().mayBeReadTwice(partition.getResultId());
        } catch (RuntimeException | LinkageError failure) {
            warnings.once(Advice.cannotSeeReaders(failure));
            return true;
        }
    }
}
