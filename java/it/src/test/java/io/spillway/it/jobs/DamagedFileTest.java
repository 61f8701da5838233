package io.spillway.it.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.jobs.ClusterFiles;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Numbers;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One producer's file is damaged after it was finished, and before anything reads it. */
class DamagedFileTest {
    private static final long COUNT = 400_000;
    private static final int TASKS = 4;

    @TempDir private Path scratch;

    enum Damage {
        BIT_FLIPPED,
        CUT_SHORT,
        DELETED;

        void applyTo(File file) throws IOException {
            switch (this) {
                case BIT_FLIPPED -> ClusterFiles.flipBit(file);
                case CUT_SHORT -> {
                    try (RandomAccessFile bytes = new RandomAccessFile(file, "rw")) {
                        bytes.setLength(bytes.length() / 2);
                    }
                }
                case DELETED -> Files.delete(file.toPath());
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "BIT_FLIPPED, pread",
        "BIT_FLIPPED, mmap",
        "CUT_SHORT, pread",
        "CUT_SHORT, mmap",
        "DELETED, pread",
        "DELETED, mmap"
    })
    void withARestartStrategyAtMostThatProducerRunsAgain(Damage damage, String readMode)
            throws Exception {
        Settings settings =
                Settings.SPILLWAY
                        .with("spillway.read-mode", readMode)
                        .with(Settings.restarts(TASKS))
                        .with(Jobs.QUICK_NOT_FOUND);
        try (EmbeddedCluster cluster = EmbeddedCluster.start(settings)) {
            JobClient job = damage(cluster, damage).job();

            assertThat(Jobs.tally(job)).isEqualTo(Tally.ofNumbersUpTo(COUNT));
            // A deleted file is still open, and so still whole.
            assertThat(Jobs.rerunTasks(cluster.graph(job.getJobID()), Numbers.SOURCE))
                    .isEqualTo(damage == Damage.DELETED ? 0 : 1);
            if (damage == Damage.BIT_FLIPPED) {
                assertThat(cluster.metrics().spillway("checksumFailures")).isPositive();
            }
            Jobs.awaitNothingHeld(cluster);
        }
    }

    @ParameterizedTest
    @CsvSource({"BIT_FLIPPED, checksum", "CUT_SHORT, short"})
    void withoutOneTheJobFailsNamingTheDamageAndTheRemedy(Damage damage, String words)
            throws Exception {
        try (EmbeddedCluster cluster = EmbeddedCluster.start(Settings.SPILLWAY)) {
            Damaged damaged = damage(cluster, damage);

            assertThat(Jobs.failure(damaged.job()))
                    .contains(words, damaged.file().getName(), "restart-strategy.type");
            Jobs.awaitNothingHeld(cluster);
        }
    }

    private record Damaged(JobClient job, File file) {}

    private Damaged damage(EmbeddedCluster cluster, Damage damage) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        var environment = cluster.environment();
        Numbers.planExchange(environment, COUNT, TASKS, turnstile.beforeReading());
        JobClient job = environment.executeAsync();
        turnstile.awaitArrivals(TASKS);
        File file = cluster.files().largestOfSpillway();
        damage.applyTo(file);
        turnstile.open();
        return new Damaged(job, file);
    }
}
