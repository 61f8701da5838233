package io.spillway.bench.jobs;

import static io.spillway.bench.harness.MarkdownTable.ratio;
import static io.spillway.bench.jobs.Contenders.FLINK;
import static java.util.Objects.requireNonNull;

import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.LinePlot;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.harness.Turns;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Sampler;
import io.spillway.testkit.jobs.Sampler.Sample;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Follows the disk blocks that a job of three equal shuffles holds, under each release policy. */
public final class DiskBenchmark {
    private static final Flag MIB =
            new Flag("mib", "512", "the size of each shuffle, before compression");
    private static final Flag TURNS = new Flag("turns", "2", "measured runs of each contender");

    private static final int SHUFFLES = 3;
    private static final int SLOTS = 4;
    private static final int WAVES = 8;
    private static final long SAMPLE_MILLIS = 50;

    /** About the bytes of lineitem at scale 1. */
    private static final double BYTES_PER_SCALE = 1.2e9;

    private record Run(List<Sample> samples) implements Turns.Timed {
        @Override
        public double seconds() {
            return samples.get(samples.size() - 1).seconds();
        }

        double peakMebibytes() {
            return Sampler.peak(samples) / Reports.MIB;
        }
    }

    private DiskBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        Flags flags = new Flags("bench-disk", arguments, MIB, TURNS);
        long bytes = (long) flags.integer(MIB) << 20;
        RepartitionJob job =
                RepartitionJob.ofBytes(bytes / BYTES_PER_SCALE, bytes, SHUFFLES, SLOTS * WAVES);
        try (Contenders contenders = new Contenders(flags.settings())) {
            contenders.start(FLINK, Settings.DEFAULTS);
            for (String policy : List.of("scheduler", "consumed", "incremental")) {
                contenders.start(policy, Contenders.releasePolicy(policy));
            }
            System.out.println("Warming up");
            for (String contender : contenders.names()) {
                run(
                        contenders,
                        contender,
                        new RepartitionJob(job.scale(), job.rows() / 8, 1, job.parallelism()));
            }
            var runs =
                    Turns.take(
                            "disk",
                            contenders.names(),
                            flags.integer(TURNS),
                            contender -> run(contenders, contender, job));

            String conditions =
                    String.format(
                            "%d shuffles of %d MiB of lineitem rows, each read in %d waves. Allocated blocks, sampled every %d ms; medians of %d alternating turns.%n%n",
                            SHUFFLES,
                            flags.integer(MIB),
                            WAVES,
                            SAMPLE_MILLIS,
                            flags.integer(TURNS));
            Reports.write(
                    "disk",
                    contenders.cluster(FLINK).files().directory(),
                    conditions + table(runs) + SharedScanDisk.measure(job, flags.settings()),
                    plot(runs));
        }
    }

    private static Run run(Contenders contenders, String contender, RepartitionJob job)
            throws Exception {
        EmbeddedCluster cluster = contenders.cluster(contender);
        var environment = cluster.environment();
        job.plan(environment);
        var result = environment.executeAsync().getJobExecutionResult();
        Run run = new Run(Sampler.during(result, SAMPLE_MILLIS, cluster.files()::allocatedBytes));
        Reports.requireSame(job.expected(), Tally.of(result.get()), contender);
        Await.until("the job's files are deleted", () -> cluster.files().all().isEmpty());
        return run;
    }

    private static String table(Map<String, List<Run>> runs) {
        double flink = Spread.of(requireNonNull(runs.get(FLINK)), Run::peakMebibytes).median();
        double scheduler =
                Spread.of(requireNonNull(runs.get("scheduler")), Run::peakMebibytes).median();
        MarkdownTable table =
                new MarkdownTable(
                        "shuffle", "peak, MiB", "against `scheduler`", "against Flink", "seconds");
        runs.forEach(
                (contender, turns) -> {
                    Spread peak = Spread.of(turns, Run::peakMebibytes);
                    table.add(
                            label(contender),
                            peak.format(0),
                            ratio(peak.median(), scheduler),
                            ratio(peak.median(), flink),
                            Spread.of(turns, Run::seconds).format(1));
                });
        return table.render();
    }

    private static String plot(Map<String, List<Run>> runs) {
        Map<String, List<Sample>> lines = new LinkedHashMap<>();
        runs.forEach(
                (contender, turns) ->
                        lines.put(
                                label(contender),
                                turns.stream()
                                        .max(Comparator.comparingDouble(Run::peakMebibytes))
                                        .orElseThrow()
                                        .samples()));
        return LinePlot.render("Shuffle disk in use during a job of three equal shuffles", lines);
    }

    private static String label(String contender) {
        return contender.equals(FLINK) ? FLINK : "Spillway, " + contender;
    }
}
