package io.spillway.flink.master;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.flink.config.Settings;
import io.spillway.flink.observe.Warnings;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.junit.jupiter.api.Test;

class JobRulesTest {
    @Test
    void aJobMasterThatCannotBeReachedIsLoggedOnceAndVouchesForNoRerun() {
        List<String> log = new ArrayList<>();
        Warnings warnings = new Warnings(log::add);
        Class<?>[] type = {JobShuffleContext.class};
        var opaque =
                (JobShuffleContext)
                        Proxy.newProxyInstance(
                                getClass().getClassLoader(),
                                type,
                                (proxy, method, arguments) -> null);
        boolean needsGuard = !System.getProperty("test.flink").equals("1.20");

        for (int job = 0; job < 3; job++) {
            JobRules rules = JobRules.of(opaque, new Settings(new Configuration()), warnings);
            assertThat(rules.areRerunsSafe).isEqualTo(!needsGuard);
            assertThat(rules.mistakes).isEmpty();
        }

        assertThat(log)
                .hasSize(needsGuard ? 2 : 1)
                .allMatch(line -> line.contains("jobMasterGateway"));
        assertThat(log.get(0)).contains("cannot see the options");
        if (needsGuard) {
            assertThat(log.get(1))
                    .contains(
                            "table.optimizer.adaptive-broadcast-join.strategy",
                            "table.optimizer.skewed-join-optimization.strategy");
        }
    }
}
