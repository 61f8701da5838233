package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.OutputSpec;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A release lands before the producer has finished. Its task then closes the partition. */
@ParameterizedClass
@EnumSource(names = {"LOCAL_PREAD", "LOCAL_MMAP"})
class ReleaseWhileWritingTest {
    @RegisterExtension final Nodes nodes = new Nodes();
    private final Route route;
    private Pair pair;

    ReleaseWhileWritingTest(Route route) {
        this.route = route;
    }

    @BeforeEach
    void startNode() throws Exception {
        pair = nodes.start(route, SPILLWAY);
    }

    @Test
    void aReleaseBeforeSetupFailsTheSetup() {
        Output output = pair.producer().declareOutputs(List.of(OutputSpec.blocking(4))).get(0);

        output.partition().release();

        assertSaysReleased(catchThrowable(output.partition()::setup));
        output.partition().close();
        pair.assertNothingLeft();
    }

    @Test
    void aTaskThatFailsBeforeSetupLeavesNothing() {
        Output output = pair.producer().declareOutputs(List.of(OutputSpec.blocking(4))).get(0);

        output.partition().fail(new Exception("The task could not be deployed"));
        output.partition().close();

        pair.assertNothingLeft();
    }

    @Test
    void aReleaseBeforeTheFirstRecordFailsTheWriter() throws Exception {
        Sample sample = new Sample(pair.producer().createOutput(4), 1024);

        sample.output().release();

        assertSaysReleased(catchThrowable(sample::emitAll));
        sample.output().partition().close();
        pair.assertNothingLeft();
    }

    @Test
    void aReleaseInMidWriteDeletesTheFileWithoutWaitingForTheWriter() throws Exception {
        Sample sample = new Sample(pair.producer().createOutput(4), 1024);
        sample.emitAll();
        assertThat(pair.producer().files().list()).hasSize(1);

        sample.output().release();

        pair.assertNoPartitions();
        assertSaysReleased(catchThrowable(sample::emitAll));
        assertSaysReleased(catchThrowable(sample.output()::finish));
        sample.output().partition().close();
        pair.assertNothingLeft();
    }

    @Test
    void aTaskThatFailsInMidWriteLeavesNothing() throws Exception {
        Sample sample = new Sample(pair.producer().createOutput(4), 1024);
        sample.emitAll();

        sample.output().partition().fail(new Exception("The operator threw"));
        sample.output().partition().close();

        pair.assertNothingLeft();
    }

    /** Flink's canceller thread calls {@code fail}, which destroys the pool under the writer. */
    @Test
    void aTaskThatIsCancelledFromAnotherThreadLeavesNothing() throws Exception {
        for (int round = 0; round < 50; round++) {
            Sample sample = new Sample(pair.producer().createOutput(4), 1 << 20);
            CompletableFuture<Void> cancel =
                    after(40_000L * round, () -> sample.output().partition().fail(null));

            assertThatThrownBy(sample::emitAll)
                    .isInstanceOfAny(IOException.class, RuntimeException.class);

            cancel.join();
            sample.output().partition().close();
        }
        pair.assertNothingLeft();
    }

    @Test
    void aReleaseThatRacesTheFinishLeavesNothingWhicheverWins() throws Exception {
        int rounds = 100;
        for (int round = 0; round < rounds; round++) {
            Sample sample = new Sample(pair.producer().createOutput(4), 64);
            sample.emitAll();
            CompletableFuture<Void> release = after(3_000L * round, sample.output()::release);

            Throwable failure = catchThrowable(sample.output()::finish);

            release.join();
            sample.output().partition().close();
            if (failure != null) {
                assertSaysReleased(failure);
            }
        }
        pair.assertNothingLeft();
        assertThat(pair.producer().gauge("releasedByScheduler")).isEqualTo(rounds);
    }

    private static CompletableFuture<Void> after(long nanos, Runnable action) {
        return CompletableFuture.runAsync(
                () -> {
                    LockSupport.parkNanos(nanos);
                    action.run();
                });
    }

    private static void assertSaysReleased(Throwable failure) {
        assertThat(failure)
                .isInstanceOfAny(IOException.class, IllegalStateException.class)
                .hasMessageContaining("released");
    }
}
