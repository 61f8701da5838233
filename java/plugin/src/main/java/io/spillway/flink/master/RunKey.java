package io.spillway.flink.master;

import static java.nio.file.attribute.PosixFilePermission.OWNER_READ;
import static java.nio.file.attribute.PosixFilePermission.OWNER_WRITE;
import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;

import io.spillway.flink.config.Options;
import io.spillway.flink.remote.RemoteFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Set;
import org.apache.flink.configuration.BatchExecutionOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HighAvailabilityOptions;
import org.apache.flink.runtime.highavailability.HighAvailabilityServicesUtils;
import org.jspecify.annotations.Nullable;

/**
 * The key of a run's copies. For job recovery it is kept with the cluster's other state, since
 * Flink takes its first snapshot of a shuffle master only after minutes.
 */
final class RunKey {
    private static final int BYTES = 32;
    private static final SecureRandom RANDOM = new SecureRandom();

    /** Empty if the run's copies are not encrypted, or if another JobMaster has drawn the key. */
    final byte[] drawn;

    private final @Nullable RemoteFolder file;
    private boolean isStored;
    private byte @Nullable [] loaded;

    RunKey(String run, boolean isNew, Configuration configuration) {
        drawn = new byte[isNew && configuration.get(Options.REMOTE_ENCRYPTION) ? BYTES : 0];
        RANDOM.nextBytes(drawn);
        boolean isKept =
                configuration.get(BatchExecutionOptions.JOB_RECOVERY_ENABLED)
                        && !configuration
                                .getOptional(HighAvailabilityOptions.HA_STORAGE_PATH)
                                .orElse("")
                                .isBlank();
        file =
                isKept
                        ? RemoteFolder.unchecked(
                                        HighAvailabilityServicesUtils
                                                .getClusterHighAvailableStoragePath(configuration)
                                                .toString())
                                .child(run + ".key")
                        : null;
    }

    void store() throws IOException {
        if (file != null && drawn.length > 0 && !isStored) {
            if ("file".equals(file.files().getUri().getScheme())) {
                // Flink's file systems leave the permissions to the umask.
                Path local = Path.of(file.path().getPath());
                Files.createDirectories(local.getParent());
                Files.deleteIfExists(local);
                Files.createFile(local, asFileAttribute(Set.of(OWNER_READ, OWNER_WRITE)));
            }
            file.put(drawn);
            isStored = true;
        }
    }

    /** A run that has stored no key has encrypted no copy. */
    synchronized byte[] load() throws IOException {
        if (loaded == null) {
            byte[] key = file == null ? drawn : file.readOrFail(2 * BYTES);
            if (key.length != 0 && key.length != BYTES) {
                throw new IOException("cannot read " + file + ": it is no key");
            }
            loaded = key;
        }
        return loaded;
    }

    boolean delete() throws IOException {
        return file == null || file.deleteOrFail();
    }
}
