package io.spillway.flink.master;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.flink.SpillwayShuffleServiceFactory;
import io.spillway.flink.observe.Warnings;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.shuffle.JobShuffleContext;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the record needs of Flink's internals. This runs on every Flink version. */
class JobRecordTest {
    @Test
    @SuppressWarnings("try") // Flink declares what close() throws.
    void whatTheJobManagerAddsReachesTheJobsResult(@TempDir Path disk) throws Exception {
        Configuration options =
                Configuration.fromMap(
                        Map.of(
                                "shuffle-service-factory.class",
                                SpillwayShuffleServiceFactory.class.getName(),
                                "spillway.release-policy",
                                "consumed",
                                "execution.runtime-mode",
                                "batch",
                                "io.tmp.dirs",
                                disk.toString(),
                                "rest.bind-address",
                                "localhost"));
        // This JVM has little direct memory.
        options.setString("taskmanager.memory.network.min", "1m");
        options.setString("taskmanager.memory.network.max", "1m");
        options.setString("taskmanager.network.sort-shuffle.min-buffers", "8");
        var environment = new StreamExecutionEnvironment(options).setParallelism(1);
        environment.fromSequence(1, 1000).rebalance().map(number -> number);
        var layout = new MiniClusterConfiguration.Builder().setConfiguration(options);

        try (MiniCluster cluster = new MiniCluster(layout.withRandomPorts().build())) {
            cluster.start();
            Map<String, Object> figures =
                    cluster.executeJobBlocking(environment.getStreamGraph().getJobGraph())
                            .getAllAccumulatorResults();

            assertThat((Long) figures.get("spillway.bytesFreedEarly"))
                    .isPositive()
                    .isEqualTo(figures.get("spillway.bytesStored"));
            assertThat(figures).doesNotContainKey("spillway.bytesAwaitingReaders");
        }
    }

    @Test
    void aJobMasterThatCannotBeReachedIsLoggedOnce() {
        List<String> log = new ArrayList<>();
        Warnings warnings = new Warnings(log::add);
        Class<?>[] type = {JobShuffleContext.class};
        var opaque =
                (JobShuffleContext)
                        Proxy.newProxyInstance(
                                getClass().getClassLoader(),
                                type,
                                (proxy, method, arguments) -> null);

        for (int job = 0; job < 3; job++) {
            assertThat(JobRecord.start(opaque, warnings)).isEmpty();
        }

        assertThat(log).singleElement().asString().contains("no record", "jobMasterGateway");
    }
}
