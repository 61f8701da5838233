package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.it.spi.Nodes.Pair;
import java.io.IOException;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a remote folder may and may not do to a TaskManager's start. */
class RemoteStartTest {
    @RegisterExtension final Nodes nodes = new Nodes();

    @AfterEach
    void calmTheStore() {
        MoodyFileSystem.mood = MoodyFileSystem.FINE;
    }

    @ParameterizedTest
    @CsvSource({"nosuch://bucket/x, nosuch", "s3://me:se/cret@bucket/x?token=abc, me:***@bucket"})
    void aUriThatNoFileSystemServesStopsTheStart(String uri, String expected) {
        Throwable failure =
                catchThrowable(() -> nodes.start(SPILLWAY.with("spillway.remote.dir", uri)));

        assertThat(ExceptionUtils.stringifyException(failure))
                .contains("spillway.remote.dir", expected)
                .doesNotContain("cret", "token=abc");
    }

    @Test
    void aStoreThatIsDownOrHasNoCredentialsYetStopsNoStart() throws Exception {
        MoodyFileSystem.mood =
                file -> {
                    throw new IOException("503 Service Unavailable");
                };
        Pair pair =
                nodes.start(
                        Route.LOCAL_PREAD,
                        SPILLWAY.with("spillway.remote.dir", "moody:///proc/spillway"));

        Sample.write(pair.producer(), 1, 1).assertReadBy(pair.consumer(), 0);
    }
}
