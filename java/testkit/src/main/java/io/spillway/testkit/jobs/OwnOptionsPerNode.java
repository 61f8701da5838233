package io.spillway.testkit.jobs;

import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.UnmodifiableConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;

/**
 * Gives each node of a MiniCluster a configuration of its own that it can write to, as a process
 * has. Spillway's support for job recovery relies on that.
 */
final class OwnOptionsPerNode extends MiniClusterConfiguration {
    OwnOptionsPerNode(MiniClusterConfiguration shared) {
        super(
                shared.getConfiguration(),
                shared.getNumTaskManagers(),
                shared.getRpcServiceSharing(),
                /* commonBindAddress= */ null,
                shared.getHaServices(),
                /* pluginManager= */ null);
    }

    @Override
    public UnmodifiableConfiguration getConfiguration() {
        return new WritableCopy(super.getConfiguration());
    }

    private static final class WritableCopy extends UnmodifiableConfiguration {
        private static final long serialVersionUID = 1;

        WritableCopy(Configuration original) {
            super(original);
        }

        @Override
        public <T> Configuration set(ConfigOption<T> option, T value) {
            synchronized (confData) {
                confData.put(option.key(), value);
            }
            return this;
        }
    }
}
