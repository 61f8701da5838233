package io.spillway;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** One store, on which threads race with every kind of call. Whatever they read is checked. */
final class Race {
    private static final int THREADS = 4;
    private static final int FRAME_BYTES = 2048;
    static final int OPERATIONS = 5_000;

    /** How often each thing happened, over all races. */
    static final Map<String, Integer> OUTCOMES = new ConcurrentHashMap<>();

    private final Store store;
    private final Queue<Output> made = new ConcurrentLinkedQueue<>();
    private final AtomicReferenceArray<Output> outputs = new AtomicReferenceArray<>(4);
    private final AtomicReferenceArray<Input> inputs = new AtomicReferenceArray<>(8);

    private Race(Store store) {
        this.store = store;
    }

    /** Takes a folder, a seed and a count of races. */
    public static void main(String[] arguments) throws Exception {
        SplittableRandom seeds = new SplittableRandom(Long.parseLong(arguments[1]));
        run(Path.of(arguments[0]), seeds, Integer.parseInt(arguments[2]));
        System.out.println("raced: " + new TreeMap<>(OUTCOMES));
    }

    static void run(Path folder, SplittableRandom seeds, int races) throws Exception {
        for (int race = 0; race < races; race++) {
            StoreOptions options =
                    new StoreOptions(folder)
                            .readMode(ReadMode.values()[race % 2])
                            .codec(Codec.values()[seeds.nextInt(Codec.values().length)])
                            .frameBytes(FRAME_BYTES)
                            .writeMemoryBytes(32 << 10)
                            .readMemoryBytes(64 << 10);
            try (Store store = Store.open(options)) {
                new Race(store).run(seeds, /* closesStore= */ race % 3 == 1);
            }
        }
    }

    private void run(SplittableRandom seeds, boolean closesStore) throws Exception {
        List<FutureTask<Void>> tasks = new ArrayList<>();
        AtomicInteger left = new AtomicInteger(OPERATIONS);
        for (int thread = 0; thread < THREADS; thread++) {
            SplittableRandom random = seeds.split();
            Callable<Void> work =
                    () -> {
                        for (int count; (count = left.decrementAndGet()) >= 0; ) {
                            if (closesStore && count == OPERATIONS / 20) {
                                store.close();
                            }
                            attempt(random);
                        }
                        return null;
                    };
            tasks.add(new FutureTask<>(work));
            Store.newDaemon("racer-" + thread, tasks.get(thread)).start();
        }
        for (FutureTask<Void> task : tasks) {
            task.get();
        }
        for (int slot = 0; slot < inputs.length(); slot++) {
            replaceInput(slot, null);
        }
        int callbacks = 0;
        for (Output output : made) {
            output.partition.close();
            assertThat(output.pages.lentPages()).isZero();
            assertThat(output.callbacks.get()).isIn(0, output.mayCallBack ? 1 : 0);
            callbacks += output.callbacks.get();
        }
        if (!closesStore) {
            checkCounters(callbacks);
        }
    }

    private void checkCounters(long callbacks) throws Exception {
        assertThat(store.stats().releasedByConsumption()).isEqualTo(callbacks);
        assertThat(store.stats().releasedByScheduler()).isEqualTo(made.size() - callbacks);
        assertThat(store.stats().checksumFailures()).isZero();
        Callable<List<Long>> inUse =
                () -> {
                    Stats now = store.stats();
                    return List.of(
                            now.livePartitions(),
                            now.liveViews(),
                            now.openFiles(),
                            now.diskBytesInUse(),
                            now.writeMemoryBytes(),
                            now.readMemoryBytes());
                };
        Fixtures.await("what the store holds", inUse, List.of(0L, 0L, 0L, 0L, 0L, 0L));
    }

    private static void count(String outcome) {
        OUTCOMES.merge(outcome, 1, Integer::sum);
    }

    private void attempt(SplittableRandom random) throws IOException {
        int inputSlot = random.nextInt(inputs.length());
        try {
            operate(random, inputSlot);
        } catch (SpillwayException.Released
                | SpillwayException.NotFound
                | IllegalStateException lostTheRace) {
            count(lostTheRace.getClass().getSimpleName());
            replaceInput(inputSlot, null);
        }
    }

    private void operate(SplittableRandom random, int inputSlot) throws IOException {
        int outputSlot = random.nextInt(outputs.length());
        Output output = outputs.get(outputSlot);
        Input input = inputs.get(inputSlot);
        int choice = random.nextInt(100);
        if (output == null || choice < 6) {
            Output old = outputs.getAndSet(outputSlot, new Output(random));
            if (old != null) {
                old.partition.close();
            }
        } else if (choice < 7) {
            output.partition.release("the race");
        } else if (choice < 8) {
            output.partition.writer().close();
        } else if (!output.isFinished) {
            output.write(random);
        } else if (input == null || choice < 12) {
            replaceInput(inputSlot, new Input(output, random));
        } else if (!input.read(random)) {
            replaceInput(inputSlot, null);
        }
    }

    private void replaceInput(int slot, Input input) {
        Input old = inputs.getAndSet(slot, input);
        if (old != null) {
            old.view.close();
        }
    }

    private static byte[] record(int target, int index) {
        int length = index % 29 == 7 ? 6000 : 8 + index * 37 % 400;
        ByteBuffer record = ByteBuffer.allocate(length).putInt(target).putInt(index);
        SplittableRandom random = new SplittableRandom(31L * index + target);
        while (record.remaining() >= 8) {
            record.putLong(random.nextLong() >>> 24);
        }
        return record.array();
    }

    private final class Output {
        final Partition partition;
        final PagePool pages = new PagePool(6);
        final AtomicInteger callbacks = new AtomicInteger();
        final boolean mayCallBack;
        final int[] written;
        volatile boolean isFinished;

        Output(SplittableRandom random) throws IOException {
            ReleasePolicy policy = ReleasePolicy.values()[random.nextInt(3)];
            mayCallBack = policy != ReleasePolicy.SCHEDULER;
            written = new int[random.nextInt(1, 4)];
            PartitionOptions options =
                    new PartitionOptions(written.length)
                            .releasePolicy(policy)
                            .onConsumed(
                                    () -> {
                                        callbacks.incrementAndGet();
                                        count(policy.name());
                                    });
            partition =
                    store.createPartition(
                            random.nextBoolean() ? options.writeMemory(pages) : options);
            made.add(this);
        }

        /** A writer serves one thread at a time. Closes and releases still race with it. */
        synchronized void write(SplittableRandom random) throws IOException {
            for (int count = random.nextInt(60); count > 0; count--) {
                int target = random.nextInt(written.length);
                partition.writer().write(target, record(target, written[target]));
                written[target]++;
            }
            if (random.nextInt(4) == 0) {
                partition.writer().writeEvent(new byte[3]);
            }
            if (random.nextBoolean()) {
                partition.writer().finish();
                isFinished = true;
            }
        }
    }

    private static final class Input {
        final View view;
        final Output output;
        final int start;
        final int[] read;

        /** Null for a view that is read as records. */
        final Decoder decoder;

        final ByteBuffer frames;
        final ByteBuffer decoded = ByteBuffer.allocate(8 * FRAME_BYTES);

        Input(Output output, SplittableRandom random) throws IOException {
            this.output = output;
            start = random.nextInt(output.written.length);
            read = new int[random.nextInt(1, output.written.length - start + 1)];
            decoder = random.nextBoolean() ? new Decoder() : null;
            frames = ByteBuffer.allocateDirect(FRAME_BYTES);
            view = output.partition.openView(start, start + read.length, () -> count("woken"));
        }

        /** Returns whether there is more. */
        synchronized boolean read(SplittableRandom random) throws IOException {
            Wait wait = Wait.values()[random.nextInt(2)];
            Content content;
            do {
                content = decoder == null ? readRecord(wait) : readFrames(wait);
            } while (content != Content.PENDING
                    && content != Content.END
                    && random.nextInt(50) > 0);
            if (content == Content.END) {
                assertThat(read)
                        .isEqualTo(Arrays.copyOfRange(output.written, start, start + read.length));
                count("ended");
            }
            return content != Content.END;
        }

        private Content readRecord(Wait wait) throws IOException {
            Item item = view.readRecord(wait);
            if (item.content() == Content.RECORD) {
                check(item.bytes());
            }
            return item.content();
        }

        private Content readFrames(Wait wait) throws IOException {
            if (view.peek(wait).content() == Content.PENDING) {
                return Content.PENDING;
            }
            Content content = view.readFrames(frames.clear(), wait);
            for (frames.flip(); content == Content.FRAMES && frames.hasRemaining(); ) {
                decoder.decode(frames, decoded);
                decoded.flip();
                while (decoded.remaining() >= 4
                        && decoded.remaining() >= 4 + decoded.getInt(decoded.position())) {
                    byte[] record = new byte[decoded.getInt()];
                    decoded.get(record);
                    check(record);
                }
                decoded.compact();
            }
            return content;
        }

        private void check(byte[] record) {
            int target = ByteBuffer.wrap(record).getInt();
            assertThat(Arrays.equals(record, record(target, read[target - start]++))).isTrue();
        }
    }
}
