package io.spillway.bench.spi;

import io.spillway.bench.harness.Machine;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAccumulator;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** Writes a workload through a shuffle and reads it back, on nodes started for that one run. */
final class ShuffleRunner {
    private static final int SAMPLE_MILLIS = 20;

    private final ExecutorService tasks =
            Executors.newFixedThreadPool(
                    Math.max(Cell.LEAST_GATES, Machine.CORES), new ExecutorThreadFactory("task"));
    private final ScheduledExecutorService sampler =
            Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("sampler"));
    private final Path directory;
    private final Disk disk;
    private final Map<String, String> settings;

    ShuffleRunner(Path directory, Map<String, String> settings) throws IOException {
        this.directory = directory;
        this.disk = new Disk(directory);
        this.settings = settings;
    }

    Measurement run(Contender contender, Cell cell, Workload workload) throws Exception {
        // Flink sizes its Netty and disk thread pools by the slots, and advises a slot per core.
        NodeOptions options =
                contender
                        .options(cell.mode().tasks)
                        .with("taskmanager.numberOfTaskSlots", Machine.CORES)
                        .with(settings);
        ResidentMemory memory = new ResidentMemory();
        try (ShuffleNode producer = new ShuffleNode(options, directory)) {
            if (cell.channels() == Cell.Channels.LOCAL) {
                return measure(cell, workload, List.of(producer), memory);
            }
            try (ShuffleNode consumer = new ShuffleNode(options, directory)) {
                return measure(cell, workload, List.of(producer, consumer), memory);
            }
        }
    }

    /** The first node writes, and the last one reads. */
    private Measurement measure(
            Cell cell, Workload workload, List<ShuffleNode> nodes, ResidentMemory memory)
            throws Exception {
        ShuffleNode producer = nodes.get(0);
        ShuffleNode consumer = nodes.get(nodes.size() - 1);
        // Untimed, because the first output makes Flink allocate its read memory, once for good.
        List<Output> outputs = new ArrayList<>();
        for (int writer = 0; writer < cell.mode().tasks; writer++) {
            outputs.add(producer.createOutput(cell.subpartitions()));
        }

        LongAccumulator peakNetworkBytes = new LongAccumulator(Math::max, 0);
        Runnable sample =
                () ->
                        peakNetworkBytes.accumulate(
                                nodes.stream().mapToLong(ShuffleNode::networkBytesInUse).sum());
        Future<?> sampling =
                sampler.scheduleAtFixedRate(sample, 0, SAMPLE_MILLIS, TimeUnit.MILLISECONDS);
        try {
            Cost write =
                    inParallel(
                            cell.mode().tasks,
                            writer -> workload.write(writer, outputs.get(writer)));
            long diskBytes = producer.files().bytes();
            if (cell.cache() == Cell.Cache.COLD) {
                Disk.evict(producer.files().list());
            }
            Disk.Reads readsBefore = disk.reads();
            Semaphore readerSlots = new Semaphore(cell.mode().tasks, true);
            Cost read =
                    inParallel(
                            cell.gates(),
                            gate -> read(workload, gate, outputs, consumer, readerSlots));

            // A network pool is resident whole from the start: count only what was taken from it.
            long idleNetworkBytes =
                    nodes.stream().mapToLong(ShuffleNode::networkBytes).sum()
                            - peakNetworkBytes.get();
            return new Measurement(
                    write,
                    read,
                    diskBytes,
                    memory.peakGrowthBytes() - idleNetworkBytes,
                    disk.reads().since(readsBefore));
        } finally {
            sampling.cancel(false);
        }
    }

    private static void read(
            Workload workload,
            int gate,
            List<Output> outputs,
            ShuffleNode consumer,
            Semaphore readerSlots)
            throws Exception {
        readerSlots.acquire();
        try {
            InputGate input = consumer.openGate(workload.gateSpec(gate, outputs));
            try {
                workload.readAndCheck(gate, input);
            } finally {
                input.close();
            }
        } finally {
            readerSlots.release();
        }
    }

    @FunctionalInterface
    private interface Subtask {
        void run(int index) throws Exception;
    }

    private Cost inParallel(int count, Subtask subtask) throws Exception {
        List<Callable<Integer>> calls = new ArrayList<>();
        for (int next = 0; next < count; next++) {
            int index = next;
            calls.add(
                    () -> {
                        subtask.run(index);
                        return index;
                    });
        }
        return Cost.of(() -> awaitAll(calls));
    }

    private void awaitAll(List<Callable<Integer>> calls)
            throws InterruptedException, ExecutionException {
        for (Future<Integer> call : tasks.invokeAll(calls)) {
            call.get();
        }
    }
}
