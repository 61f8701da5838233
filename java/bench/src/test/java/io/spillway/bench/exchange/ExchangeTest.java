package io.spillway.bench.exchange;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.spillway.bench.spi.Cost;
import io.spillway.bench.spi.Disk;
import io.spillway.bench.spi.Measurement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExchangeTest {
    @Test
    void aReportsNameRunsTheSameExchangeAgain() {
        assertThat(Exchange.named("full"))
                .allSatisfy(each -> assertThat(Exchange.named(each.name())).containsExactly(each));
        assertThat(Exchange.named("20x30-64k-on3-by4-cold"))
                .containsExactly(new Exchange(20, 30, 64, 3, 4, true));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "0x1-1k", "1x1-1k-local-on2", "1000x1000-9999999k", "1x40000-1k"})
    void aBadNameIsRefused(String name) {
        assertThatIllegalArgumentException().isThrownBy(() -> Exchange.named(name));
    }

    @ParameterizedTest
    @CsvSource({"100, 100000000, 3", "1000, 100000000, 6", "100, 800000000, 5"})
    void theLimitedDiskTakesItsTightestLimit(long requests, long bytes, double seconds) {
        Cost write = new Cost(1, 0, 0);
        Cost read = new Cost(2, 0, 0);
        Run run = new Run(new Measurement(write, read, 0, 0, new Disk.Reads(requests, bytes)), 0);

        assertThat(run.secondsOnLimitedDisk()).isEqualTo(seconds);
    }
}
