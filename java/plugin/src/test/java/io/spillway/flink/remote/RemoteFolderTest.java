package io.spillway.flink.remote;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RemoteFolderTest {
    @Test
    void anInterruptThatTheFileSystemSwallowsEndsTheRetries(@TempDir Path scratch) {
        RemoteFolder folder = RemoteFolder.unchecked(scratch.toUri().toString());
        AtomicInteger attempts = new AtomicInteger();
        RemoteFolder.Call<Void> cancelled =
                () -> {
                    attempts.incrementAndGet();
                    throw new IOException("aborted", new InterruptedException());
                };

        assertThatThrownBy(() -> folder.retry("read", cancelled)).hasMessageContaining("aborted");

        assertThat(Thread.interrupted()).isTrue();
        assertThat(attempts).hasValue(1);
    }

    @Test
    void onAMountedFolderOnlyWhatIsNotThereCountsAsMissing(@TempDir Path scratch) throws Exception {
        RemoteFolder folder = RemoteFolder.unchecked(scratch.toUri().toString());
        // Opening or listing this fails, as it would on a stale mount.
        Files.createSymbolicLink(scratch.resolve("loop"), scratch.resolve("loop"));

        assertThatThrownBy(() -> folder.child("absent").get(0))
                .isInstanceOf(FileNotFoundException.class);
        assertThat(folder.child("absent").list()).isEmpty();
        assertThatThrownBy(() -> folder.child("loop").get(0))
                .isExactlyInstanceOf(IOException.class);
        assertThatThrownBy(() -> folder.child("loop").list()).hasMessage("it cannot be listed");
    }

    @Test
    void uploadsToGoogleTakeAQuarterOfTheHeap() {
        assertThat(RemoteAccess.maxPuts("gs", 512L << 20)).isEqualTo(1);
        assertThat(RemoteAccess.maxPuts("gs", 2L << 30)).isEqualTo(7);
        assertThat(RemoteAccess.maxPuts("gs", 64L << 30)).isEqualTo(RemoteAccess.MAX_PUTS);
        assertThat(RemoteAccess.maxPuts("s3", 64L << 20)).isEqualTo(RemoteAccess.MAX_PUTS);
    }
}
