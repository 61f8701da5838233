package io.spillway.flink.config;

import io.spillway.Codec;
import io.spillway.ReleasePolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.runtime.shuffle.ShuffleServiceOptions;

/** What a job has chosen, over the {@link Settings} of this process. */
@Internal
public final class JobSettings {
    private static final String FACTORY = "io.spillway.flink.SpillwayShuffleServiceFactory";

    /** Empty for the store's own. */
    public final Optional<Codec> codec;

    public final ReleasePolicy releasePolicy;
    public final boolean wantsCopies;

    /** Whether the job itself has switched copies off, whatever the cluster's default. */
    public final boolean refusesCopies;

    /** One line for each option that is misspelled or has a bad value. */
    public final List<String> mistakes;

    /** One line for each option of the job that has no effect. */
    public final List<String> warnings;

    public JobSettings(Settings cluster, Configuration job) {
        List<String> wrong = new ArrayList<>();
        List<String> ignored = new ArrayList<>();
        for (String key : UnknownKeys.in(job)) {
            if (UnknownKeys.isSystemProperty(key)) {
                ignored.add(UnknownKeys.warningFor(key));
            } else if (!cluster.hasKey(key) || wouldLetRowsOut(cluster, key)) {
                // A client passes all of its config.yaml on, and start-up has warned of that.
                wrong.add(UnknownKeys.errorFor(key));
            }
        }
        codec = choice(job, Options.CODEC, wrong);
        releasePolicy = choice(job, Options.RELEASE_POLICY, wrong).orElse(cluster.releasePolicy);
        Optional<Boolean> copies = choice(job, Options.REMOTE_ENABLED, wrong);
        wantsCopies = copies.orElse(cluster.wantsCopies);
        refusesCopies = !copies.orElse(true);
        if (copies.orElse(false) && cluster.remoteDir.isEmpty()) {
            ignored.add(Settings.needsRemoteDir(Options.REMOTE_ENABLED));
        }
        // For the same reason, only a value that differs from the cluster's is a wish.
        for (ConfigOption<?> option : Options.OF_THE_CLUSTER) {
            if (!choice(job, option, wrong).map(cluster.valueOf(option)::equals).orElse(true)) {
                ignored.add(
                        "Ignoring "
                                + option.key()
                                + ", because a job cannot set it. Set it in the cluster's config.yaml.");
            }
        }
        ConfigOption<String> factory = ShuffleServiceOptions.SHUFFLE_SERVICE_FACTORY_CLASS;
        if (!job.getOptional(factory).orElse(FACTORY).equals(FACTORY)) {
            ignored.add(
                    "Ignoring "
                            + factory.key()
                            + ". Flink gives all jobs of a cluster the same shuffle.");
        }
        mistakes = List.copyOf(wrong);
        warnings = List.copyOf(ignored);
    }

    /** In an application cluster, the job's options are the cluster's too. */
    private static boolean wouldLetRowsOut(Settings cluster, String key) {
        return cluster.remoteDir.isPresent() && UnknownKeys.isSlipFor(key, Options.REMOTE_ENABLED);
    }

    private static <T> Optional<T> choice(
            Configuration job, ConfigOption<T> option, List<String> wrong) {
        try {
            return Settings.read(job, option);
        } catch (IllegalConfigurationException bad) {
            wrong.add(String.valueOf(bad.getMessage()));
            return Optional.empty();
        }
    }
}
