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
            ", or set " + Options.REMOTE_DIR.key() + " so that what does not fit goes there.";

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
                + "), and takes its data for lost";
    }

    public static String heals(String what) {
        return what
                + HEALS
                + ", Flink runs the producer again and the job goes on."
                + " Batch jobs have none by default: set "
                + RESTART_STRATEGY
                + ", for example to exponential-delay.";
    }

    public static String cannotHeal(String what) {
        return what
                + FAILS
                + ", because it was planned with adaptive joins on, and Spillway's guard is not set on"
                + " the JobManager, which may then exit if a producer runs again. To have a rerun"
                + " heal this, "
                + TURN_ADAPTIVE_JOINS_OFF;
    }

    public static String keepsData(ReleasePolicy policy) {
        return "It was planned with adaptive joins on, and Spillway's guard is not set on the JobManager,"
                + " so its data stays until the scheduler releases it. For "
                + Options.RELEASE_POLICY.key()
                + ": "
                + Settings.nameOf(policy)
                + " to apply to such jobs, "
                + TURN_ADAPTIVE_JOINS_OFF;
    }

    public static String cannotGuard(Throwable why) {
        return "Spillway cannot guard adaptive joins on this build of Flink ("
                + why
                + "). Damaged data fails a job that has them, and a lost TaskManager may end the"
                + " JobManager, as on Flink's own shuffle. To avoid both, "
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
        return "Spillway's JobManager cannot follow jobs on this build of Flink ("
                + why
                + "). It may log no record of a job, and count no bytes as freed early. The other figures are in each job's accumulators.";
    }

    public static String cannotSeeReaders(Throwable why) {
        return "Spillway cannot see which results feed an adaptive join on this build of Flink ("
                + why.getClass().getName()
                + "), so they stay until the scheduler releases them.";
    }

    public static String cannotRefuseCopies() {
        return "It sets "
                + Options.REMOTE_ENABLED.key()
                + " to false, which the JobManager cannot see on this build of Flink. Run it on a cluster that makes no copies.";
    }

    public static String jobManagersCounts(ConfigOption<?> option) {
        return "Ignoring this TaskManager's "
                + option.key()
                + ". The JobManager's counts, and it has none or another.";
    }

    public static String lateReader(String what, ReleasePolicy policy) {
        return what
                + LATE
                + Options.RELEASE_POLICY.key()
                + ": "
                + Settings.nameOf(policy)
                + ", data is freed once it has been read, and this reader may have come later: as a"
                + " retry, a second consumer or a speculative attempt. Set "
                + RESTART_STRATEGY
                + " so that Flink runs the producer again, or use the policy 'scheduler'.";
    }

    public static String diskFull(String host, Throwable cause) {
        return "Spillway is out of disk space on "
                + host
                + ", as the disk is full: "
                + cause.getMessage()
                + ". Give "
                + CoreOptions.TMP_DIRS.key()
                + " more space"
                + OR_OVERFLOW;
    }

    public static String quotaReached(String host, Throwable cause, boolean repeats) {
        return "Spillway is out of disk space on "
                + host
                + ", as the quota is reached: "
                + cause.getMessage()
                + (repeats ? FAILS + ", since a retry would meet the same limit" : "")
                + ". Raise "
                + Options.DISK_MAX_SIZE.key()
                + OR_OVERFLOW;
    }
}
