package io.spillway.it.spi;

import static io.spillway.it.spi.Nodes.SPILLWAY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.Output;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Wrong settings and wrong calls are errors, and spoil nothing else. */
class MisuseTest {
    @RegisterExtension final Nodes nodes = new Nodes();

    @ParameterizedTest
    @CsvSource({
        "spillway.codec, gzip, auto fast small none",
        "spillway.read-mode, direct, pread mmap",
        "spillway.release-policy, never, scheduler consumed incremental"
    })
    void aBadOptionStopsTheStartWithItsKeyAndTheAllowedValues(
            String key, String value, String allowed) {
        assertThatThrownBy(() -> nodes.start(SPILLWAY.with(key, value)))
                .hasMessageContainingAll(key, value)
                .hasMessageContainingAll(allowed.split(" "));
    }

    @ParameterizedTest
    @ValueSource(strings = {"plenty", "-1g", "200", "250Gi"})
    void aBadQuotaStopsTheStartWithItsKey(String value) {
        assertThatThrownBy(() -> nodes.start(SPILLWAY.with("spillway.disk.max-size", value)))
                .hasMessageContainingAll("spillway.disk.max-size", value, "gb");
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 4, 65_536, Integer.MAX_VALUE})
    void aRecordForASubpartitionThatDoesNotExistFailsTheWriter(int target) throws Exception {
        Pair pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        Output output = pair.producer().createOutput(4);

        assertThatThrownBy(
                        () -> {
                            output.emit(new byte[10], target);
                            output.finish();
                        })
                .hasMessageContaining(Integer.toString(target));

        assertThat(output.partition().isFinished()).isFalse();
        output.partition().fail(null);
        output.partition().close();
        pair.assertNothingLeft();
    }

    @Test
    void aWriteAfterTheFinishFailsAndChangesNothing() throws Exception {
        Pair pair = nodes.start(Route.LOCAL_PREAD, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 1, 10);
        Output output = sample.output();

        assertThatThrownBy(() -> output.emit(new byte[10], 0)).hasMessageContaining("finished");
        assertThatThrownBy(() -> output.broadcast(new byte[10])).hasMessageContaining("finished");
        assertThatThrownBy(() -> output.partition().broadcastEvent(new NumberedEvent(), false))
                .hasMessageContaining("finished");
        assertThatThrownBy(() -> output.partition().finish()).hasMessageContaining("finished");

        sample.assertReadBy(pair.consumer(), 0);
    }

    @ParameterizedTest
    @EnumSource(names = {"LOCAL_PREAD", "REMOTE_PREAD"})
    void aBadRequestFailsItsOwnConsumerAlone(Route route) throws Exception {
        Pair pair = nodes.start(route, SPILLWAY);
        Sample sample = Sample.write(pair.producer(), 2, 1024);
        Output unfinished = pair.producer().createOutput(1);

        try (Received healthy = new Received(pair.consumer().openGate(sample.output(), 0, 1))) {
            healthy.readOne();
            assertThatThrownBy(() -> Received.all(pair.consumer().openGate(sample.output(), 1, 2)))
                    .isInstanceOf(IOException.class);
            assertThatThrownBy(() -> Received.all(pair.consumer().openGate(unfinished, 0, 0)))
                    .isInstanceOf(IOException.class);
            sample.assertWhole(healthy.readRest(), 0, 1);
        }

        unfinished.finish();
        pair.assertIdle();
    }
}
