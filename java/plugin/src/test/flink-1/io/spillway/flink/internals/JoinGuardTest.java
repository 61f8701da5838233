package io.spillway.flink.internals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class JoinGuardTest {
    /** It does not even look at the job. */
    @Test
    void flinkOneHasNoStrategiesAndSoNoGuard() throws Exception {
        assertThatThrownBy(
                        () ->
                                Class.forName(
                                        "org.apache.flink.runtime.scheduler.adaptivebatch.StreamGraphOptimizer"))
                .isInstanceOf(ClassNotFoundException.class);
        assertThat(JoinGuard.install(null)).isEmpty();
    }
}
