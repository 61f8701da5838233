package io.spillway.bench.jobs;

import static io.spillway.bench.harness.MarkdownTable.ratio;

import io.spillway.bench.harness.MarkdownTable;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Sampler;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.LocalStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** Local disk with a remote copy, in a job with a shared scan and a consumer that fails. */
final class SharedScanDisk {
    private static final long SAMPLE_MILLIS = 50;
    private static final int FAILING_TASKS = 2;
    private static final double TARGET = 0.6;

    private record Run(double peakMebibytes, long rerunProducers, long restarts) {}

    private SharedScanDisk() {}

    /** Returns the report's section. */
    static String measure(RepartitionJob job, Settings common) throws Exception {
        Run scheduler = run(job, Contenders.releasePolicy("scheduler").with(common));
        Run incremental = run(job, Contenders.releasePolicy("incremental").with(common));
        double share = incremental.peakMebibytes / scheduler.peakMebibytes;
        MarkdownTable table =
                new MarkdownTable(
                        "release policy", "local peak, MiB", "restarts", "producers run again");
        add(table, "scheduler", scheduler);
        add(table, "incremental", incremental);
        return String.format(
                "%nWith a remote copy. The first shuffle has a second reader, of which %d tasks fail in mid-read:%n%n%s%n`incremental` against `scheduler`: %s. The target is at most %s, with no producer run again: %s.%n",
                FAILING_TASKS,
                table.render(),
                ratio(share, 1),
                ratio(TARGET, 1),
                share <= TARGET && incremental.rerunProducers == 0 ? "met" : "**missed**");
    }

    private static void add(MarkdownTable table, String policy, Run run) {
        table.add(
                policy,
                MarkdownTable.number(run.peakMebibytes, 0),
                Long.toString(run.restarts),
                Long.toString(run.rerunProducers));
    }

    private static Run run(RepartitionJob job, Settings settings) throws Exception {
        Path scratch = Files.createTempDirectory("spillway-bench-");
        LocalStore store = new LocalStore(scratch.resolve("copies"));
        try (EmbeddedCluster cluster = EmbeddedCluster.start(settings.with(store.settings()))) {
            Turnstile failing = new Turnstile(scratch, job.parallelism() - FAILING_TASKS);
            failing.fail();
            var environment = cluster.environment(Settings.restarts(FAILING_TASKS));
            job.planWithSharedScan(
                    environment, failing.atRecord(job.rows() / job.parallelism() / 2));
            var client = environment.executeAsync();
            var result = client.getJobExecutionResult();
            long peak =
                    Sampler.peak(
                            Sampler.during(result, SAMPLE_MILLIS, cluster.files()::allocatedBytes));
            Reports.requireSame(job.expected().times(2), Tally.of(result.get()), "A shared scan");
            long reruns =
                    cluster.graph(client.getJobID()).getAllVertices().values().stream()
                            .filter(stage -> !stage.getName().contains(Tally.OPERATOR))
                            .flatMap(stage -> Stream.of(stage.getTaskVertices()))
                            .filter(
                                    task ->
                                            task.getCurrentExecutionAttempt().getAttemptNumber()
                                                    > 0)
                            .count();
            return new Run(
                    peak / Reports.MIB, reruns, cluster.metrics().restarts(client.getJobID()));
        } finally {
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }
}
