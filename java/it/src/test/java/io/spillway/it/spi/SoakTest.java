package io.spillway.it.spi;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.LiveObjects;
import io.spillway.it.spi.Nodes.Pair;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/** Threads write, read, cancel and release a few shared partitions at random. */
@ParameterizedClass
@CsvSource({
    "REMOTE_PREAD, scheduler", "REMOTE_PREAD, consumed", "REMOTE_PREAD, incremental",
    "REMOTE_MMAP, scheduler", "REMOTE_MMAP, consumed", "REMOTE_MMAP, incremental"
})
class SoakTest {
    private static final int THREADS = 8;
    private static final int SLOTS = 6;
    private static final int SUBPARTITIONS = 4;

    /** {@code dropped} is set before the scheduler's release, so a failure can be told from it. */
    private record Shared(Sample sample, AtomicBoolean finished, AtomicBoolean dropped) {
        void drop() {
            dropped.set(true);
            sample.output().release();
        }
    }

    @RegisterExtension final Nodes nodes = new Nodes();
    private final AtomicReferenceArray<Shared> slots = new AtomicReferenceArray<>(SLOTS);
    private final LongAdder created = new LongAdder();
    private final LongAdder wholeReads = new LongAdder();
    private final Route route;
    private final String policy;
    private Pair pair;

    SoakTest(Route route, String policy) {
        this.route = route;
        this.policy = policy;
    }

    @Test
    void aShortRaceLeavesNothingBehind() throws Exception {
        race(1_000);
    }

    /** A million operations over the six settings. */
    @Test
    @Tag("soak")
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void aLongRaceLeavesNothingBehind() throws Exception {
        race(167_000);
        System.out.printf(
                "%s, %s: %d partitions, %d whole reads, nothing left%n",
                route, policy, created.sum(), wholeReads.sum());
    }

    private void race(int operations) throws Exception {
        pair =
                nodes.start(
                        route,
                        Nodes.SPILLWAY
                                .with("spillway.release-policy", policy)
                                .with(NodeOptions.SEGMENT_SIZE, "4k")
                                .with(NodeOptions.READ_MEMORY, "1m"));
        // Opens the connection, so that its descriptors are in the starting count.
        write(0, 1);
        slots.get(0).sample().assertReadBy(pair.consumer(), 0);
        slots.get(0).drop();
        pair.assertNothingLeft();
        long descriptors = countDescriptors();
        LiveObjects live = new LiveObjects();

        List<Callable<Void>> workers = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            int seed = thread;
            workers.add(() -> work(seed, operations / THREADS));
        }
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try {
            for (Future<Void> worker : threads.invokeAll(workers)) {
                worker.get();
            }
        } finally {
            threads.shutdown();
        }
        for (int slot = 0; slot < SLOTS; slot++) {
            replace(slot, null);
        }

        pair.assertNothingLeft();
        // What earlier tests have left to the collector may go meanwhile.
        Nodes.eventually(
                () -> {
                    assertThat(countDescriptors()).isLessThanOrEqualTo(descriptors);
                    assertThat(live.added()).isEqualTo(LiveObjects.NONE);
                });
        ShuffleNode producer = pair.producer();
        assertThat(producer.gauge("releasedByScheduler") + producer.gauge("releasedByConsumption"))
                .isEqualTo(created.sum());
        assertThat(producer.gauge("releasedByConsumption") > 0).isEqualTo(freesEarly());
        assertThat(producer.gauge("checksumFailures") + pair.consumer().gauge("checksumFailures"))
                .isZero();
        assertThat(wholeReads.sum()).isGreaterThan(operations / 50);
    }

    private Void work(int seed, int operations) {
        SplittableRandom random = new SplittableRandom(seed);
        for (int operation = 0; operation < operations; operation++) {
            int slot = random.nextInt(SLOTS);
            int choice = random.nextInt(10);
            Shared shared = slots.get(slot);
            try {
                if (shared == null || choice == 0 || isStale(shared, random)) {
                    write(slot, random.nextInt(60));
                } else if (choice == 1) {
                    shared.drop();
                } else if (shared.finished().get()) {
                    read(shared, random);
                } else {
                    Thread.yield();
                }
            } catch (Exception | AssertionError e) {
                throw new AssertionError("Seed " + seed + " failed at operation " + operation, e);
            }
        }
        return null;
    }

    /** Most released partitions are replaced, and a few are still asked for. */
    private static boolean isStale(Shared shared, SplittableRandom random) {
        return shared.sample().output().partition().isReleased() && random.nextInt(10) > 0;
    }

    private void write(int slot, int kibEach) throws IOException {
        Output output = pair.producer().createOutput(SUBPARTITIONS);
        created.increment();
        Shared shared =
                new Shared(new Sample(output, kibEach), new AtomicBoolean(), new AtomicBoolean());
        replace(slot, shared);
        try {
            shared.sample().emitAll();
            output.finish();
            shared.finished().set(true);
        } catch (IOException | IllegalStateException e) {
            if (!shared.dropped().get()) {
                throw e;
            }
        } finally {
            output.partition().close();
        }
    }

    private void replace(int slot, Shared next) {
        Shared previous = slots.getAndSet(slot, next);
        if (previous != null) {
            previous.drop();
        }
    }

    private void read(Shared shared, SplittableRandom random) throws Exception {
        int first = random.nextInt(SUBPARTITIONS);
        int last = random.nextInt(first, SUBPARTITIONS);
        ShuffleNode consumer = random.nextBoolean() ? pair.producer() : pair.consumer();
        int readsBeforeCancel = random.nextInt(3) == 0 ? random.nextInt(5) : Integer.MAX_VALUE;
        InputGate gate = consumer.openGate(shared.sample().output(), first, last);
        Received received = new Received(gate);
        try (received) {
            for (int read = 0; read < readsBeforeCancel && !gate.isFinished(); read++) {
                received.readOne();
            }
        } catch (PartitionException e) {
            // Only a channel that has had no data yet can be too late for a policy.
            boolean tooLate = freesEarly() && received.channels().contains(List.of());
            if (!shared.dropped().get() && !tooLate) {
                throw e;
            }
        }
        if (gate.isFinished()) {
            shared.sample().assertWhole(received, first, last);
            wholeReads.increment();
        } else {
            shared.sample().assertNoneWrong(received, first, last);
        }
    }

    private boolean freesEarly() {
        return !policy.equals("scheduler");
    }

    private static long countDescriptors() throws IOException {
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            return descriptors.count();
        }
    }
}
