package io.spillway.flink.command;

import io.spillway.flink.SpillwayShuffleServiceFactory;
import io.spillway.flink.config.Settings;
import io.spillway.flink.remote.Entry;
import io.spillway.flink.remote.RemoteFolder;
import java.io.IOException;
import java.util.List;
import org.apache.flink.configuration.ConfigConstants;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ConfigurationUtils;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;

/** Flink's configuration and file systems, as a TaskManager of this installation has them. */
final class FlinkSetup {
    private final Configuration configuration;

    FlinkSetup() throws IOException {
        String folder = System.getenv().getOrDefault(ConfigConstants.ENV_FLINK_CONF_DIR, "conf");
        try {
            configuration = GlobalConfiguration.loadConfiguration(folder);
            FileSystem.initialize(
                    configuration, PluginUtils.createPluginManagerFromRootFolder(configuration));
        } catch (RuntimeException failure) {
            throw new IOException(
                    "cannot load Flink's configuration and plugins. Run this in Flink's folder, or"
                            + " set FLINK_CONF_DIR and FLINK_PLUGINS_DIR. "
                            + failure.getMessage(),
                    failure);
        }
    }

    List<String> localFolders() {
        return List.of(ConfigurationUtils.parseTempDirectories(configuration));
    }

    /** Judges the jar and the options with the code of start-up, and asks no disk and no store. */
    Settings validSettings() throws IOException {
        try {
            // Its constructor refuses a jar for another Flink.
            var unused = new SpillwayShuffleServiceFactory();
            return new Settings(configuration);
        } catch (IllegalConfigurationException failure) {
            throw new IOException(failure.getMessage(), failure);
        }
    }

    /** Asks whether the store answers, and returns the folder's name without secrets. */
    String tryOut(String uri) throws IOException {
        try {
            return RemoteFolder.checked(uri, configuration).toString();
        } catch (IllegalConfigurationException failure) {
            throw new IOException(failure.getMessage(), failure);
        }
    }

    Entry folderAt(String uri) {
        return RemoteFolder.unchecked(uri);
    }

    FlinkFiles filesUnder(String uri) throws IOException {
        return new FlinkFiles(RemoteFolder.unchecked(uri));
    }
}
