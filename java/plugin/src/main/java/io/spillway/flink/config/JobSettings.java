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

/** What a job has chosen, over its TaskManager's {@link Settings}. */
@Internal
public final class JobSettings {
    private static final String FACTORY = "io.spillway.flink.SpillwayShuffleServiceFactory";

    /** Empty for the store's own. */
    public final Optional<Codec> codec;

    public final ReleasePolicy releasePolicy;
    public final boolean wantsCopies;

    /** One line for each option of the job that has no effect. */
    public final List<String> warnings;

    public JobSettings(Settings cluster, Configuration job) {
        List<String> ignored = new ArrayList<>(Settings.warningsFor(job));
        codec = choice(job, Options.CODEC, ignored);
        releasePolicy = choice(job, Options.RELEASE_POLICY, ignored).orElse(cluster.releasePolicy);
        Optional<Boolean> copies = choice(job, Options.REMOTE_ENABLED, ignored);
        wantsCopies = copies.orElse(cluster.wantsCopies);
        if (copies.orElse(false) && cluster.remoteDir.isEmpty()) {
            ignored.add(Settings.needsRemoteDir(Options.REMOTE_ENABLED));
        }
        // A client passes all of its config.yaml on, so only a value that differs is a wish.
        for (ConfigOption<?> option : Options.OF_THE_CLUSTER) {
            if (!choice(job, option, ignored).map(cluster.valueOf(option)::equals).orElse(true)) {
                ignored.add(
                        "Ignoring "
                                + option.key()
                                + ", which belongs to the cluster. Set it in config.yaml.");
            }
        }
        ConfigOption<String> factory = ShuffleServiceOptions.SHUFFLE_SERVICE_FACTORY_CLASS;
        if (!job.getOptional(factory).orElse(FACTORY).equals(FACTORY)) {
            ignored.add(
                    "Ignoring "
                            + factory.key()
                            + ". Flink gives all jobs of a cluster the same shuffle.");
        }
        warnings = List.copyOf(ignored);
    }

    private static <T> Optional<T> choice(
            Configuration job, ConfigOption<T> option, List<String> ignored) {
        try {
            return Settings.read(job, option);
        } catch (IllegalConfigurationException bad) {
            ignored.add(bad.getMessage() + " The cluster's value applies.");
            return Optional.empty();
        }
    }
}
