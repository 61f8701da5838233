package io.spillway.flink.observe;

import io.spillway.ReleasePolicy;
import io.spillway.flink.config.Options;
import io.spillway.flink.config.Settings;
import java.time.Duration;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.runtime.io.network.partition.PartitionException;

/** The texts of failures that users meet, each with what to do about it. */
@Internal
public final class Advice {
    private static final String RESTART_STRATEGY = RestartStrategyOptions.RESTART_STRATEGY.key();
    private static final String TURN_ADAPTIVE_JOINS_OFF =
            "set table.optimizer.adaptive-broadcast-join.strategy and"
                    + " table.optimizer.skewed-join-optimization.strategy to none, in the"
                    + " configuration of the client that plans the query.";

    private static final String OR_OVERFLOW =
            ", or set " + Options.REMOTE_DIR.key() + " to a folder for the data that does not fit.";

    private static final String HEALS = ". With a restart strategy";
    private static final String FAILS = ". The job fails";
    private static final String LATE = ". Under ";

    private Advice() {}

    /** What went wrong, less the advice, for a failure that a copy has made harmless. */
    public static String factsOf(Throwable failure) {
        boolean isWrapper = failure instanceof PartitionException && failure.getCause() != null;
        String text =
                String.valueOf(
                        (isWrapper ? Objects.requireNonNull(failure.getCause()) : failure)
                                .getMessage());
        int end =
                Stream.of(HEALS, FAILS, LATE)
                        .mapToInt(text::indexOf)
                        .filter(at -> at >= 0)
                        .min()
                        .orElse(text.length());
        return text.substring(0, end);
    }

    public static String unreadable(String host, String why) {
        return "Spillway cannot serve a partition on " + host + ": " + why;
    }

    public static String damagedInTransit(String host, String why) {
        return "Spillway cannot decode what it received from " + host + ": " + why;
    }

    public static String silent(String host, Duration timeout) {
        return "Spillway has not heard from "
                + host
                + " for "
                + timeout.toMillis()
                + " ms ("
                + HeartbeatManagerOptions.HEARTBEAT_TIMEOUT.key()
                + "), and treats its data as lost";
    }

    public static String heals(String what) {
        return what
                + HEALS
                + ", Flink runs the producer again and the job goes on."
                + " A batch job has no restart strategy by default. To give it one, set "
                + RESTART_STRATEGY
                + ", for example to exponential-delay.";
    }

    public static String cannotHeal(String what) {
        return what
                + FAILS
                + ", because it was planned with adaptive joins on and its JobManager lacks"
                + " Spillway's guard for them. Running the producer again could make that"
                + " JobManager exit. To allow such reruns, "
                + TURN_ADAPTIVE_JOINS_OFF;
    }

    public static String keepsData(ReleasePolicy policy) {
        return "Spillway frees none of this job's data early, because the job was planned with"
                + " adaptive joins on and its JobManager lacks Spillway's guard for them. For "
                + Options.RELEASE_POLICY.key()
                + ": "
                + Settings.nameOf(policy)
                + " to apply to such jobs, "
                + TURN_ADAPTIVE_JOINS_OFF;
    }

    public static String cannotGuard(Throwable why) {
        return "Spillway cannot guard adaptive joins on this build of Flink ("
                + why
                + "). Damaged data will fail a job that has adaptive joins. A lost TaskManager may make"
                + " the JobManager exit, as on Flink's own shuffle. To avoid both, "
                + TURN_ADAPTIVE_JOINS_OFF;
    }

    public static String cannotSeeOptions(Throwable why) {
        return "Spillway's JobManager cannot see the options of jobs on this build of Flink ("
                + why
                + "). A misspelled option only gets a warning on the TaskManagers, and no job can choose its own "
                + Options.REMOTE_ENABLED.key()
                + ".";
    }

    public static String cannotRecord(Throwable why) {
        return "Spillway's JobManager cannot see the tasks of jobs on this build of Flink ("
                + why
                + "). It may log no record of a job, and count no bytes as freed early. The other figures are in each job's accumulators.";
    }

    public static String cannotSeeReaders(Throwable why) {
        return "Spillway cannot see which results feed an adaptive join on this build of Flink ("
                + why.getClass().getName()
                + "), so they stay until the scheduler releases them.";
    }

    public static String cannotRefuseCopies() {
        return "The job sets "
                + Options.REMOTE_ENABLED.key()
                + " to false, but on this build of Flink the JobManager cannot see that and would copy its data. Run the job on a cluster that makes no copies.";
    }

    public static String jobManagersCounts(ConfigOption<?> option) {
        return "Ignoring this TaskManager's "
                + option.key()
                + ". Only the JobManager's value counts, and there this option is unset or has another value.";
    }

    public static String lateReader(String what, ReleasePolicy policy) {
        return what
                + LATE
                + Options.RELEASE_POLICY.key()
                + ": "
                + Settings.nameOf(policy)
                + ", data is freed once it has been read. This task may have asked for it after that, as a"
                + " retry, a second consumer or a speculative attempt. Set "
                + RESTART_STRATEGY
                + " so that Flink runs the producer again, or use the policy 'scheduler'.";
    }

    public static String diskFull(String host, Throwable cause) {
        return "Spillway is out of disk space on "
                + host
                + ", because the disk is full: "
                + cause.getMessage()
                + ". Give "
                + CoreOptions.TMP_DIRS.key()
                + " more space"
                + OR_OVERFLOW;
    }

    public static String quotaReached(String host, Throwable cause, boolean repeats) {
        return "Spillway is out of disk space on "
                + host
                + ", because the quota is reached: "
                + cause.getMessage()
                + (repeats ? FAILS + " at once, because a retry would hit the quota again" : "")
                + ". Raise "
                + Options.DISK_MAX_SIZE.key()
                + OR_OVERFLOW;
    }
}
