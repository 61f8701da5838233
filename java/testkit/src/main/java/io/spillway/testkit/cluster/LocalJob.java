package io.spillway.testkit.cluster;

import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.InstantiationUtil;

/** A job under {@code flink run -t local}, whose cluster lives in the client's process. */
public final class LocalJob {
    public static final long COUNT = 200_000;
    public static final int TASKS = 2;

    private LocalJob() {}

    /**
     * Starts the client. The job's readers pass the turnstile, and it prints its {@link Tally}.
     *
     * @param directory becomes the cluster's {@code io.tmp.dirs}
     */
    public static FlinkProcess start(
            NodeSpec spec, Path jobJar, Turnstile turnstile, Path directory) throws IOException {
        Path argument = directory.resolve("turnstile");
        Files.write(argument, InstantiationUtil.serializeObject(turnstile));
        Settings local =
                Settings.DEFAULTS
                        .with("execution.runtime-mode", "batch")
                        .with("taskmanager.numberOfTaskSlots", TASKS)
                        .with("io.tmp.dirs", directory)
                        .with("web.tmpdir", directory)
                        .with("rest.bind-port", 0);
        return new FlinkProcess(
                "flink",
                List.of(
                        "run",
                        "-t",
                        "local",
                        "-c",
                        LocalJob.class.getName(),
                        jobJar.toString(),
                        argument.toString()),
                spec.with(local),
                directory);
    }

    public static void main(String[] arguments) throws Exception {
        Turnstile turnstile =
                InstantiationUtil.deserializeObject(
                        Files.readAllBytes(Path.of(arguments[0])), LocalJob.class.getClassLoader());
        var environment = StreamExecutionEnvironment.getExecutionEnvironment();
        Numbers.planExchange(environment, COUNT, TASKS, turnstile.beforeReading());
        System.out.println(Tally.of(environment.execute()));
    }
}
