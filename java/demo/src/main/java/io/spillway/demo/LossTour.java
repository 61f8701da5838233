package io.spillway.demo;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.RepartitionJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.TaskManagerLoss;
import io.spillway.testkit.remote.LocalStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.apache.flink.util.FileUtils;

/** The same job loses a TaskManager on both shuffles. */
final class LossTour {
    private static final String TABLE_ROW = "%-18s %10s %10s %10s %8s";
    private static final double SCALE = 0.1;
    private static final long SHUFFLE_BYTES = 256 << 20;
    private static final int TASKS = 8;

    private LossTour() {}

    static void run() throws Exception {
        Path scratch = Files.createTempDirectory("spillway-demo-");
        try {
            compare(new LocalStore(scratch.resolve("copies")), scratch);
        } finally {
            FileUtils.deleteDirectory(scratch.toFile());
        }
    }

    private static void compare(LocalStore store, Path scratch) throws Exception {
        RepartitionJob job = RepartitionJob.ofBytes(SCALE, SHUFFLE_BYTES, 2, TASKS);
        Console.line(
                "A job of three stages loses one of two TaskManagers halfway through the last.");
        Console.line(
                "Spillway has one more line: spillway.remote.dir: " + store.directory().toUri());
        Console.line("");
        try (EmbeddedCluster flink = EmbeddedCluster.start(Settings.DEFAULTS);
                EmbeddedCluster spillway =
                        EmbeddedCluster.start(Settings.SPILLWAY.with(store.settings()))) {
            TaskManagerLoss onFlink =
                    Console.step(
                            "Running on Flink's shuffle",
                            () -> TaskManagerLoss.strike(flink, job, scratch));
            TaskManagerLoss onSpillway =
                    Console.step(
                            "Running on Spillway",
                            () -> TaskManagerLoss.strike(spillway, job, scratch));

            Console.line("");
            Console.line("Finished tasks that had to run again:");
            Console.line(String.format(TABLE_ROW, "", "stage 1", "stage 2", "stage 3", "time"));
            show("Flink's shuffle", onFlink);
            show("Spillway", onSpillway);
            Console.line("");
            Console.claim(
                    onFlink.tally().equals(job.expected())
                            && onSpillway.tally().equals(onFlink.tally()),
                    "Both gave the right " + onFlink.tally().count() + " rows.");
            long copied = spillway.metrics().spillway("remoteBytesRead");
            Console.claim(
                    onSpillway.redone() == 0 && copied > 0,
                    "Spillway read " + Console.mebibytes(copied) + " from the copies instead.");
            store.awaitEmpty();
            Console.line("The job has ended, and its copies are deleted.");
        }
    }

    private static void show(String shuffle, TaskManagerLoss run) {
        var redone =
                run.stages().stream()
                        .map(stage -> stage.redone() + " of " + stage.finished())
                        .toList();
        Console.line(
                String.format(
                        TABLE_ROW,
                        shuffle,
                        redone.get(0),
                        redone.get(1),
                        redone.get(2),
                        String.format(Locale.ROOT, "%.2f s", run.seconds())));
    }
}
