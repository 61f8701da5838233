package io.spillway.testkit.remote;

import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.InstantiationUtil;

/** Many small partitions from few tasks. One task reads them all, so they live until the end. */
public record ManyCopiesJob(int producers, int outputs) implements Serializable {
    private static final long NUMBERS = 10_000;

    public int partitions() {
        return producers * outputs;
    }

    public Tally expected() {
        return Tally.ofNumbersUpTo(NUMBERS).times(outputs);
    }

    public void plan(StreamExecutionEnvironment environment, MapFunction<Long, Long> inConsumer) {
        DataStream<Long> numbers = Numbers.upTo(environment, NUMBERS, producers);
        // Outputs of one operator would share a partition.
        DataStream<Long> all =
                Stream.generate(() -> numbers.map(Turnstile.NO_HOLD, Types.LONG))
                        .limit(outputs)
                        .map(output -> output.setParallelism(producers).rebalance())
                        .reduce(DataStream::union)
                        .orElseThrow();
        Tally.take(all.map(inConsumer, Types.LONG).setParallelism(1), 1);
    }

    /** The JobManager of an application cluster that runs this job, and prints its tally. */
    public NodeSpec asApplication(NodeSpec spec, Turnstile beforeReading, Path scratch)
            throws IOException {
        Path argument = Files.createTempFile(scratch, "job-", "");
        Files.write(argument, InstantiationUtil.serializeObject(new Held(this, beforeReading)));
        String command =
                "exec \"$(dirname \"$0\")/standalone-job.sh\" \"$1\" --job-classname %s '%s'"
                        .formatted(ManyCopiesJob.class.getName(), argument);
        return spec.with(Settings.DEFAULTS.with("execution.runtime-mode", "batch"))
                .withJars(StandaloneCluster.jobJars())
                .launchedBy(List.of("sh", "-c", command));
    }

    private record Held(ManyCopiesJob job, Turnstile turnstile) implements Serializable {}

    public static void main(String[] arguments) throws Exception {
        Held held =
                InstantiationUtil.deserializeObject(
                        Files.readAllBytes(Path.of(arguments[0])), Held.class.getClassLoader());
        var environment = StreamExecutionEnvironment.getExecutionEnvironment();
        held.job.plan(environment, held.turnstile.beforeReading());
        System.out.println(Tally.of(environment.executeAsync().getJobExecutionResult().get()));
    }
}
