package io.spillway.flink.remote;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RemoteFolderTest {
    @Test
    void anInterruptThatTheFileSystemSwallowsEndsTheRetries(@TempDir Path scratch) {
        RemoteFolder folder = RemoteFolder.unchecked(scratch.toUri().toString());
        AtomicInteger retries = new AtomicInteger();
        RemoteFolder.Call<Void> cancelled =
                files -> {
                    throw new IOException("aborted", new InterruptedException());
                };

        assertThatThrownBy(() -> folder.call("read", retries::incrementAndGet, cancelled))
                .hasMessageContaining("aborted");

        assertThat(Thread.interrupted()).isTrue();
        assertThat(retries).hasValue(0);
    }
}
