package io.spillway.bench.exchange;

import io.spillway.bench.harness.Machine;
import io.spillway.bench.spi.Contender;
import io.spillway.bench.spi.Cost;
import io.spillway.bench.spi.Disk;
import io.spillway.bench.spi.Measurement;
import io.spillway.bench.spi.RecordPool;
import io.spillway.bench.spi.ResidentMemory;
import io.spillway.bench.spi.Workload;
import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.spi.AllToAll;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAccumulator;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** Runs an exchange on one shuffle, on nodes that are started for that one run. */
final class ExchangeRunner {
    private static final int SAMPLE_MILLIS = 20;
    private static final int CORES = Runtime.getRuntime().availableProcessors();

    private final ScheduledExecutorService sampler =
            Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("sampler"));
    private final Path directory;
    private final Disk disk;
    private final Map<String, String> settings;
    private final RecordPool pool;

    ExchangeRunner(Path directory, Map<String, String> settings, RecordPool pool)
            throws IOException {
        this.directory = directory;
        this.disk = new Disk(directory);
        this.settings = settings;
        this.pool = pool;
    }

    /** The first records of the pool, dealt out to the exchange's producers and consumers. */
    Workload workload(Exchange exchange) {
        long records = (long) pool.records() * exchange.bytes() / pool.buffer().limit();
        return new Workload(
                pool,
                (int) Math.min(records, pool.records()),
                exchange.consumers(),
                exchange.producers(),
                exchange.consumers());
    }

    Run run(Contender contender, Exchange exchange, Workload workload) throws Exception {
        // Flink sizes its Netty and disk thread pools by the slots, and advises a slot per core.
        NodeOptions options =
                contender
                        .options(Math.min(exchange.atOnce(), Machine.CORES))
                        .with("taskmanager.numberOfTaskSlots", CORES)
                        .with(settings);
        ResidentMemory memory = new ResidentMemory();
        List<ShuffleNode> nodes = new ArrayList<>();
        ExecutorService tasks =
                Executors.newFixedThreadPool(exchange.atOnce(), new ExecutorThreadFactory("task"));
        try {
            while (nodes.size() <= exchange.hosts()) {
                nodes.add(new ShuffleNode(options, directory));
            }
            prime(nodes);
            return measure(exchange, workload, nodes, tasks, memory);
        } finally {
            tasks.shutdown();
            IOUtils.closeAll(nodes);
        }
    }

    /** The first node reads. The others write, or it does too if there are none. */
    private static AllToAll plan(List<ShuffleNode> nodes, int producers, int consumers) {
        List<ShuffleNode> hosts = nodes.size() == 1 ? nodes : nodes.subList(1, nodes.size());
        return new AllToAll(hosts, producers, nodes.get(0), consumers);
    }

    /** Pays what a TaskManager pays once in its life: Flink's read memory, and the connections. */
    private void prime(List<ShuffleNode> nodes) throws Exception {
        AllToAll plan = plan(nodes, nodes.size(), 1);
        Workload workload = new Workload(pool, 1, 1, nodes.size(), 1);
        for (int producer = 0; producer < nodes.size(); producer++) {
            workload.write(producer, plan.startProducer(producer));
        }
        read(plan, workload, 0);
        release(plan, nodes);
    }

    private Run measure(
            Exchange exchange,
            Workload workload,
            List<ShuffleNode> nodes,
            ExecutorService tasks,
            ResidentMemory memory)
            throws Exception {
        AllToAll plan = plan(nodes, exchange.producers(), exchange.consumers());
        LongAccumulator peakNetworkBytes = new LongAccumulator(Math::max, 0);
        Runnable sample =
                () ->
                        peakNetworkBytes.accumulate(
                                nodes.stream().mapToLong(ShuffleNode::networkBytesInUse).sum());
        Future<?> sampling =
                sampler.scheduleAtFixedRate(sample, 0, SAMPLE_MILLIS, TimeUnit.MILLISECONDS);
        try {
            Cost write =
                    schedule(
                            tasks,
                            exchange.producers(),
                            Math.min(exchange.atOnce(), Machine.CORES),
                            producer -> workload.write(producer, plan.startProducer(producer)));
            long diskBytes = nodes.stream().mapToLong(node -> node.files().bytes()).sum();
            if (exchange.isCold()) {
                Disk.evict(files(nodes));
            }
            Disk.Reads readsBefore = disk.reads();
            Cost read =
                    schedule(
                            tasks,
                            exchange.consumers(),
                            exchange.atOnce(),
                            consumer -> read(plan, workload, consumer));
            Disk.Reads reads = disk.reads().since(readsBefore);

            // A network pool is resident whole from the start: count only what was taken from it.
            long idleNetworkBytes =
                    nodes.stream().mapToLong(ShuffleNode::networkBytes).sum()
                            - peakNetworkBytes.get();
            long peakBytes = memory.peakGrowthBytes() - idleNetworkBytes;
            return new Run(
                    new Measurement(write, read, diskBytes, peakBytes, reads),
                    Cost.of(() -> release(plan, nodes)).wallSeconds());
        } finally {
            sampling.cancel(false);
        }
    }

    private static void read(AllToAll plan, Workload workload, int consumer) throws Exception {
        InputGate gate = plan.startConsumer(consumer);
        try {
            workload.readAndCheck(consumer, gate);
        } finally {
            gate.close();
        }
    }

    private static void release(AllToAll plan, List<ShuffleNode> nodes) throws Exception {
        plan.release();
        Await.until("the files are deleted", () -> files(nodes).isEmpty());
    }

    private static List<Path> files(List<ShuffleNode> nodes) {
        return nodes.stream().flatMap(node -> node.files().list().stream()).toList();
    }

    @FunctionalInterface
    private interface Subtask {
        void run(int index) throws Exception;
    }

    /** Runs subtasks in order on so many slots, as a batch scheduler does. */
    private static Cost schedule(ExecutorService tasks, int count, int slots, Subtask subtask)
            throws Exception {
        AtomicInteger next = new AtomicInteger();
        Callable<Boolean> slot =
                () -> {
                    for (int index = next.getAndIncrement();
                            index < count;
                            index = next.getAndIncrement()) {
                        subtask.run(index);
                    }
                    return true;
                };
        return Cost.of(
                () -> {
                    for (Future<Boolean> done : tasks.invokeAll(Collections.nCopies(slots, slot))) {
                        done.get();
                    }
                });
    }
}
