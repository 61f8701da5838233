package io.spillway.it.jobs;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.spillway.it.jobs.CopyingCluster.Host;
import io.spillway.it.jobs.CopyingCluster.Switch;
import io.spillway.it.jobs.Relay.Mode;
import io.spillway.testkit.cluster.FileJoin;
import io.spillway.testkit.cluster.FlinkProcess;
import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.RestApi.Attempt;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.LocalStore;
import io.spillway.testkit.remote.S3Store;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/**
 * Faults under a SQL join whose partitions have copies, on real processes. The planner has Flink's
 * defaults, and so adaptive joins where Flink has them. Each store's tests share one cluster.
 */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 1, unit = TimeUnit.HOURS)
class RemoteClusterTest {
    private static final String STORES = System.getProperty("remote.stores", "file");
    private static final Pattern PICKED = Pattern.compile(System.getProperty("remote.faults", ""));
    private static final int TASKS = 2 * StandaloneCluster.SLOTS_PER_TASK_MANAGER;
    private static final Settings NO_RESTARTS = Settings.DEFAULTS;
    private static final Settings RESTARTS =
            Settings.restarts(20).with("restart-strategy.fixed-delay.delay", "2s");

    private enum Fault {
        CORRUPT,
        DELETE,
        KILL,
        KILL_ALL,
        /** Last, since the other host passes the victim over for a while after it thaws. */
        STOP
    }

    private enum Moment {
        BEFORE_READING,
        IN_MID_READ
    }

    private Path scratch;
    private FileJoin join;
    private CopyingCluster cluster;
    private String clustersStore = "";

    @BeforeAll
    void writeTables(@TempDir Path directory) throws IOException {
        scratch = directory;
        join = FileJoin.writeTo(scratch);
    }

    @AfterAll
    void stopCluster() {
        if (!clustersStore.isEmpty()) {
            cluster.close();
            clustersStore = "";
        }
    }

    @TestFactory
    Stream<DynamicTest> faults() {
        return Stream.of(STORES.split(","))
                .flatMap(this::testsOn)
                .filter(test -> PICKED.matcher(test.getDisplayName()).find());
    }

    private Stream<DynamicTest> testsOn(String store) {
        Map<String, Executable> tests = new LinkedHashMap<>();
        tests.put("FAIL_AND_CANCEL", this::aJobThatFailsOrIsCancelledLeavesNoCopy);
        if (store.equals("file")) {
            tests.put("ALTERED_COPY", this::anAlteredCopyGivesNoWrongRow);
        } else {
            tests.put("COMMAND", this::theManualsCommandsReadTheCopies);
            tests.put("STORE_SLOW", () -> aPassingTroubleIsBorne(Mode.SLOW, Integer.MAX_VALUE));
            tests.put("STORE_BUSY_A_WHILE", () -> aPassingTroubleIsBorne(Mode.BUSY, 2 * TASKS));
            tests.put("STORE_DOWN_A_WHILE", () -> aPassingTroubleIsBorne(Mode.DOWN, 2 * TASKS));
            tests.put("STORE_SILENT_CANCEL", this::cancellingWaitsForNoStore);
            tests.put("STORE_BUSY_FOR_GOOD", () -> aJobNeedsNoStore(Mode.BUSY));
            tests.put("STORE_DOWN_FOR_GOOD", () -> aJobNeedsNoStore(Mode.DOWN));
            tests.put("STORE_SILENT_READ", this::aReadFailsClearly);
        }
        for (Fault fault : Fault.values()) {
            for (Moment moment : Moment.values()) {
                tests.put(fault + " " + moment, () -> noFinishedProducerRunsAgain(fault, moment));
            }
        }
        return tests.entrySet().stream()
                .map(test -> onCluster(store, store + " " + test.getKey(), test.getValue()));
    }

    /** Each test must leave no copy. A cluster on which one has failed is not used again. */
    private DynamicTest onCluster(String store, String name, Executable test) {
        return dynamicTest(
                name,
                () -> {
                    long start = System.nanoTime();
                    if (!store.equals(clustersStore)) {
                        stopCluster();
                        cluster = new CopyingCluster(store, scratch);
                        clustersStore = store;
                    }
                    try {
                        cluster.replenish();
                        test.execute();
                        cluster.awaitNothingLeft();
                    } catch (Throwable failure) {
                        stopCluster();
                        System.out.println(name + " has failed: " + failure);
                        throw new AssertionError(name, failure);
                    }
                    System.out.printf("%s: %.0f s%n", name, (System.nanoTime() - start) / 1e9);
                });
    }

    private void noFinishedProducerRunsAgain(Fault fault, Moment moment) throws Exception {
        Held held = hold(RESTARTS, moment);
        List<Attempt> before = cluster.flink.rest().attempts(held.job.getJobID());
        List<Host> victims = victimsOf(fault, moment);
        List<Switch> earlier = cluster.switches();

        for (Host victim : victims) {
            strike(victim, fault);
        }
        held.turnstile.open();
        if (fault == Fault.KILL_ALL) {
            cluster.replenish();
        }

        assertThat(Jobs.tally(cluster.awaitEnd(held.job))).isEqualTo(FileJoin.expected());
        List<FlinkProcess> lost =
                fault == Fault.CORRUPT || fault == Fault.DELETE
                        ? List.of()
                        : victims.stream().map(Host::process).toList();
        assertOnlyConsumersRestarted(held.job, before, lost);
        List<Switch> switches = cluster.switches();
        switches.removeAll(earlier);
        if (fault != Fault.KILL_ALL) {
            assertThat(switches).as("switches without a restart").isNotEmpty();
        }
        if (fault == Fault.STOP) {
            assertThat(switches)
                    .filteredOn(line -> line.reason().contains("has not heard from"))
                    .map(Switch::task)
                    .as("the tasks that waited for the deadline, each once")
                    .isNotEmpty()
                    .doesNotHaveDuplicates();
            victims.get(0).process().thaw();
        }
    }

    /** The scans that start first take most of the input, so a new host may hold next to none. */
    private List<Host> victimsOf(Fault fault, Moment moment) {
        List<Host> hosts = cluster.hosts();
        return switch (fault) {
            case KILL_ALL -> hosts;
            case STOP -> List.of(hosts.get(moment.ordinal()));
            default -> List.of(Collections.max(hosts, comparingLong(Host::storedBytes)));
        };
    }

    private static void strike(Host victim, Fault fault) throws Exception {
        List<File> files = victim.disk().ofSpillway();
        assertThat(files).as("the victim's finished partitions").isNotEmpty();
        switch (fault) {
            case CORRUPT -> corrupt(files);
            case DELETE -> delete(files);
            case STOP -> victim.process().freeze();
            case KILL, KILL_ALL -> victim.destroy();
        }
    }

    /** Flips a bit in each page, so that a reader meets one wherever it is. */
    private static void corrupt(List<File> files) throws IOException {
        for (File file : files) {
            try (RandomAccessFile bytes = new RandomAccessFile(file, "rw")) {
                for (long at = 2048; at < bytes.length(); at += 4096) {
                    bytes.seek(at);
                    int original = bytes.read();
                    bytes.seek(at);
                    bytes.write(original ^ 1);
                }
            }
        }
    }

    /** A TaskManager reads on from a deleted file that it has open, unless that was emptied. */
    static void delete(List<File> files) throws IOException {
        for (File file : files) {
            Files.write(file.toPath(), new byte[0]);
            Files.delete(file.toPath());
        }
    }

    private void assertOnlyConsumersRestarted(
            JobClient job, List<Attempt> before, List<FlinkProcess> lost) throws Exception {
        List<String> expected =
                before.stream()
                        .filter(task -> task.stage().contains(Jobs.DEFAULT_JOIN))
                        .filter(
                                task ->
                                        lost.contains(
                                                cluster.flink.taskManager(task.taskManager())))
                        .map(task -> task.stage() + task.subtask())
                        .toList();
        assertThat(expected).hasSize(lost.size() * StandaloneCluster.SLOTS_PER_TASK_MANAGER);
        assertThat(cluster.flink.rest().attempts(job.getJobID()))
                .hasSameSizeAs(before)
                .filteredOn(task -> task.number() > 0)
                .map(task -> task.stage() + task.subtask())
                .as("the tasks that ran again")
                .containsExactlyInAnyOrderElementsOf(expected);
    }

    private void aJobThatFailsOrIsCancelledLeavesNoCopy() throws Exception {
        Held failing = hold(NO_RESTARTS, Moment.IN_MID_READ);
        failing.turnstile.fail();
        assertThat(Jobs.failure(cluster.awaitEnd(failing.job))).contains("on purpose");
        cluster.awaitNothingLeft();

        cancel(hold(NO_RESTARTS, Moment.IN_MID_READ).job);
    }

    private void anAlteredCopyGivesNoWrongRow() throws Exception {
        Held held = hold(NO_RESTARTS, Moment.BEFORE_READING);
        corrupt(cluster.localFiles());
        corrupt(((LocalStore) cluster.store).files());
        held.turnstile.open();

        assertThat(Jobs.failure(cluster.awaitEnd(held.job)))
                .contains("spillway.remote.dir", "spillway-" + held.job.getJobID());
    }

    private void theManualsCommandsReadTheCopies() throws Exception {
        Held held = hold(NO_RESTARTS, Moment.BEFORE_READING);
        Path home = cluster.flink.jobManager().directory();
        Files.createSymbolicLink(
                home.resolve("plugins"), Path.of(System.getenv("FLINK_PLUGINS_DIR")));
        String lines =
                Manual.block("docs/command.md", "s3://bucket/shuffle")
                        .replace("s3://bucket/shuffle", S3Store.FOLDER);
        int copies = cluster.localFiles().size();

        assertThat(Manual.run(lines, home))
                .contains("in " + copies + " files", held.job.getJobID().toString())
                .contains(copies + " whole, 0 failed", "write, read, delete")
                .doesNotContain(S3Store.SECRET_KEY)
                .endsWith("OK\n");

        held.turnstile.open();
        assertThat(Jobs.tally(cluster.awaitEnd(held.job))).isEqualTo(FileJoin.expected());
    }

    /** Once while the copies are written, and once while they are read. */
    private void aPassingTroubleIsBorne(Mode trouble, int requests) throws Exception {
        Relay relay = requireNonNull(cluster.relay);
        Turnstile turnstile = new Turnstile(scratch);
        relay.turn(trouble);
        JobClient job = submit(NO_RESTARTS, turnstile.beforeReading());
        Await.until("it is over", () -> relay.hindered() >= requests || turnstile.arrivals() > 0);
        assertThat(relay.hindered()).isPositive();
        relay.turn(Mode.FINE);
        turnstile.awaitArrivals(TASKS);

        delete(cluster.localFiles());
        relay.turn(trouble);
        turnstile.open();
        var end = job.getJobExecutionResult();
        Await.until("it is over again", () -> relay.hindered() >= requests || end.isDone());
        assertThat(relay.hindered()).isPositive();
        relay.turn(Mode.FINE);

        assertThat(Jobs.tally(cluster.awaitEnd(job))).isEqualTo(FileJoin.expected());
    }

    private void cancellingWaitsForNoStore() throws Exception {
        Relay relay = requireNonNull(cluster.relay);
        relay.turn(Mode.SILENT);
        JobClient writing = submit(NO_RESTARTS, new Turnstile(scratch).beforeReading());
        Await.until("an upload hangs", () -> relay.hindered() > 0);
        cancel(writing);
        relay.turn(Mode.FINE);
        cluster.awaitNothingLeft();

        Held reading = holdAndSilenceTheStore();
        Await.until("a read hangs", () -> relay.hindered() > 0);
        cancel(reading.job);
        relay.turn(Mode.FINE);
    }

    private void aJobNeedsNoStore(Mode trouble) throws Exception {
        Relay relay = requireNonNull(cluster.relay);
        relay.turn(trouble);
        JobClient job = submit(NO_RESTARTS, Turnstile.NO_HOLD);

        assertThat(Jobs.tally(cluster.awaitEnd(job))).isEqualTo(FileJoin.expected());
        assertThat(relay.hindered()).isPositive();
        relay.turn(Mode.FINE);
    }

    private void aReadFailsClearly() throws Exception {
        String failure = Jobs.failure(cluster.awaitEnd(holdAndSilenceTheStore().job));
        requireNonNull(cluster.relay).turn(Mode.FINE);

        assertThat(failure)
                .contains(S3Store.FOLDER, "has not answered")
                .doesNotContain(S3Store.SECRET_KEY);
    }

    private Held holdAndSilenceTheStore() throws Exception {
        Held held = hold(NO_RESTARTS, Moment.BEFORE_READING);
        delete(cluster.localFiles());
        requireNonNull(cluster.relay).turn(Mode.SILENT);
        held.turnstile.open();
        return held;
    }

    /** Flink says that a job is cancelled only when all its tasks have ended. */
    private void cancel(JobClient job) throws Exception {
        long start = System.nanoTime();
        job.cancel().get();
        Await.until("it is cancelled", () -> job.getJobStatus().get() == JobStatus.CANCELED);
        assertThat(Duration.ofNanos(System.nanoTime() - start))
                .as("cancelling does not sit out the deadline for a silent store")
                .isLessThan(CopyingCluster.HOST_TIMEOUT);
    }

    /** A job whose scans have finished, and whose join's tasks are held. */
    private record Held(JobClient job, Turnstile turnstile) {}

    private Held hold(Settings client, Moment moment) throws Exception {
        Turnstile turnstile = new Turnstile(scratch);
        JobClient job =
                submit(
                        client,
                        moment == Moment.IN_MID_READ
                                ? turnstile.atRecord(2000)
                                : turnstile.beforeReading());
        turnstile.awaitArrivals(TASKS);
        assertThat(cluster.flink.rest().runningStages(job.getJobID()))
                .singleElement()
                .asString()
                .contains(Jobs.DEFAULT_JOIN);
        assertThat(cluster.store.copies()).isPositive().isEqualTo(cluster.localFiles().size());
        return new Held(job, turnstile);
    }

    private JobClient submit(Settings client, MapFunction<Long, Long> inJoin) throws Exception {
        var environment = cluster.flink.environment(client);
        join.plan(environment, inJoin, TASKS);
        return environment.executeAsync();
    }
}
