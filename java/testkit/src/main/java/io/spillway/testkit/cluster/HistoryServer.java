package io.spillway.testkit.cluster;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.JobID;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.NetUtils;

/** Flink's History Server as the distribution has it, and so without the plugin's jar. */
public final class HistoryServer implements AutoCloseable {
    private final NetUtils.Port port = NetUtils.getAvailablePort();
    private final RestApi rest = new RestApi(port.getPort());
    private final FlinkProcess process;

    public HistoryServer(Path archive, Path scratch) throws IOException {
        Path directory = Files.createTempDirectory(scratch, "history-");
        Settings settings =
                Settings.DEFAULTS
                        .with("historyserver.archive.fs.dir", archive.toUri())
                        .with("historyserver.archive.fs.refresh-interval", "200ms")
                        .with("historyserver.web.address", "localhost")
                        .with("historyserver.web.port", port.getPort())
                        .with("historyserver.web.tmpdir", directory.resolve("tmp"));
        process =
                new FlinkProcess(
                        "historyserver.sh",
                        List.of("start-foreground"),
                        NodeSpec.STOCK.with(settings),
                        directory);
    }

    public void awaitJob(JobID job) throws Exception {
        Await.until(
                "the History Server has " + job, () -> rest.has("/jobs/" + job + "/accumulators"));
    }

    public RestApi rest() {
        return rest;
    }

    @Override
    public void close() {
        process.kill();
        IOUtils.closeQuietly(port);
    }
}
