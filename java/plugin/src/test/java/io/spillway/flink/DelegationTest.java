package io.spillway.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;
import org.apache.flink.runtime.io.network.partition.consumer.SingleInputGate;
import org.apache.flink.runtime.shuffle.ShuffleEnvironment;
import org.junit.jupiter.api.Test;

/**
 * The compiler misses a method that Flink adds with a default body. A wrapper would then run that
 * default in place of the wrapped object's own.
 */
class DelegationTest {
    @Test
    void theEnvironmentDelegatesEveryMethod() throws Exception {
        assertThat(notDelegated(ShuffleEnvironment.class, SpillwayShuffleEnvironment.class))
                .isEmpty();
    }

    @Test
    void theGateKeepsOnlyTheDefaultsThatUseNoChannel() throws Exception {
        Class<?> gate = Class.forName("io.spillway.flink.consume.StreamGate");
        assertThat(notDelegated(IndexedInputGate.class, gate))
                .containsExactlyInAnyOrder(
                        "blockConsumption",
                        "getInputGateIndex",
                        "getPriorityEventAvailableFuture",
                        "isApproximatelyAvailable",
                        "isAvailable");
    }

    @Test
    void aClassThatDelegatesNothingIsFoundOut() throws Exception {
        assertThat(notDelegated(IndexedInputGate.class, SingleInputGate.class))
                .contains("checkpointStarted", "pollNext");
    }

    private static List<String> notDelegated(Class<?> wrapped, Class<?> wrapper) throws Exception {
        List<String> missing = new ArrayList<>();
        for (Method method : wrapped.getMethods()) {
            if (method.getDeclaringClass() != Object.class
                    && !Modifier.isStatic(method.getModifiers())) {
                Class<?> owner =
                        wrapper.getMethod(method.getName(), method.getParameterTypes())
                                .getDeclaringClass();
                if (!owner.getPackageName().startsWith("io.spillway.flink")) {
                    missing.add(method.getName());
                }
            }
        }
        return missing;
    }
}
