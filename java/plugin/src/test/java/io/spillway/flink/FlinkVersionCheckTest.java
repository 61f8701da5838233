package io.spillway.flink;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FlinkVersionCheckTest {
    @ParameterizedTest
    @ValueSource(strings = {"2.1.0", "2.1.3-vendor-1", "2.1-SNAPSHOT", "<unknown>"})
    void acceptsAnyBuildOfItsOwnVersion(String running) {
        assertThatCode(() -> FlinkVersionCheck.check(running, "2.1", "0.1.0"))
                .doesNotThrowAnyException();
    }

    @Test
    void namesTheRightJar() {
        assertThatThrownBy(() -> FlinkVersionCheck.check("1.20.5", "2.3", "0.1.0"))
                .hasMessageContaining("spillway-flink-1.20-0.1.0.jar");
    }

    @Test
    void listsTheSupportedVersionsWhereNoJarFits() {
        assertThatThrownBy(() -> FlinkVersionCheck.check("2.10.0", "2.1", "0.1.0"))
                .hasMessageContaining("[1.20, 2.0, 2.1, 2.2, 2.3] only");
    }
}
