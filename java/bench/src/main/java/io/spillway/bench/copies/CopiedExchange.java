package io.spillway.bench.copies;

import io.spillway.bench.spi.RecordPool;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteFolder;
import io.spillway.testkit.spi.AllToAll;
import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.shuffle.NettyShuffleDescriptor;
import org.apache.flink.util.IOUtils;

/** An exchange on some TaskManagers, of which only the copies are left. */
final class CopiedExchange implements Closeable {
    /** More than a TaskManager has for its own requests. */
    private static final int DOWNLOADS_PER_HOST = 64;

    /** {@code readers} of the consumers run, evenly spaced, and so many at once on each host. */
    record Shape(int producers, int consumers, int mib, int readers, int hosts, int slots) {}

    final List<ShuffleNode> hosts = new ArrayList<>();
    final List<org.apache.flink.core.fs.Path> objects = new ArrayList<>();
    long storedBytes;

    private final Shape shape;
    private final RemoteFolder run = RemoteFolder.unchecked("distant:///" + UUID.randomUUID());
    private final AllToAll exchange;
    private final long[] rawBytes;

    CopiedExchange(Shape shape, RecordPool records, NodeOptions options, Path scratch)
            throws Exception {
        this.shape = shape;
        while (hosts.size() < shape.hosts()) {
            hosts.add(new ShuffleNode(options, scratch));
        }
        Lease.write(run, Instant.now(), Duration.ofMinutes(1));
        DistantFileSystem.WRITES.reset();
        var terms = new CopiedDescriptor.Terms(run, true, false, new byte[32]);
        exchange =
                new AllToAll(
                        hosts,
                        shape.producers(),
                        hosts,
                        shape.consumers(),
                        plain -> copied(plain, terms));
        rawBytes = new long[shape.consumers()];
        ByteBuffer pool = records.buffer();
        int poolBytes = pool.limit();
        for (int producer = 0, record = 0; producer < shape.producers(); producer++) {
            Output output = exchange.startProducer(producer);
            for (long left = (long) shape.mib() << 20;
                    left > 0;
                    record = (record + 1) % records.records()) {
                int start = record == 0 ? 0 : pool.limit();
                int length = Integer.BYTES + pool.limit(poolBytes).getInt(start);
                int consumer = records.subpartitionOf(record, shape.consumers());
                output.partition().emitRecord(pool.limit(start + length).position(start), consumer);
                rawBytes[consumer] += length;
                left -= length;
            }
            output.finish();
            output.release();
            list(CopiedDescriptor.folderOf(run, output.id()));
        }
    }

    private NettyShuffleDescriptor copied(
            NettyShuffleDescriptor plain, CopiedDescriptor.Terms terms) {
        var host = plain.getConnectionId();
        return new CopiedDescriptor(
                host.getResourceID(),
                new NettyShuffleDescriptor.NetworkPartitionConnectionInfo(host.getAddress(), 0),
                plain.getResultPartitionID(),
                shape.consumers(),
                terms);
    }

    private void list(RemoteFolder copy) throws IOException {
        for (FileStatus part : copy.path().getFileSystem().listStatus(copy.path())) {
            objects.add(copy.child(part.getPath().getName()).path());
            storedBytes += part.getLen();
        }
    }

    long gauge(String name) {
        return hosts.stream().mapToLong(host -> host.gauge(name)).sum();
    }

    /** Each host takes its consumers in order, as a scheduler gives them out. */
    void consume() throws Exception {
        int stride = shape.consumers() / shape.readers();
        List<Callable<Long>> slots = new ArrayList<>();
        for (int host = 0; host < hosts.size(); host++) {
            AtomicInteger next = new AtomicInteger(host);
            for (int slot = 0; slot < shape.slots(); slot++) {
                slots.add(
                        () -> {
                            for (int reader = next.getAndAdd(hosts.size());
                                    reader < shape.readers();
                                    reader = next.getAndAdd(hosts.size())) {
                                consume(reader * stride);
                            }
                            return 0L;
                        });
            }
        }
        runAll(slots, slots.size());
    }

    /** The gate verifies and decodes every byte. The records are not taken apart. */
    private void consume(int consumer) throws Exception {
        long bytes = 0;
        var gate = exchange.startConsumer(consumer);
        try {
            while (!gate.isFinished()) {
                BufferOrEvent next = GateReader.next(gate);
                if (next.isBuffer()) {
                    bytes += next.getBuffer().getSize();
                    next.getBuffer().recycleBuffer();
                }
            }
        } finally {
            gate.close();
        }
        if (bytes != rawBytes[consumer]) {
            throw new IllegalStateException("Got " + bytes + " bytes, not " + rawBytes[consumer]);
        }
    }

    /** Fetches each object whole, and looks at no byte. */
    void download() throws Exception {
        FileSystem files = run.path().getFileSystem();
        List<Callable<Long>> downloads = new ArrayList<>();
        for (var object : objects) {
            downloads.add(
                    () -> {
                        byte[] chunk = new byte[64 << 10];
                        long bytes = 0;
                        try (var in = files.open(object)) {
                            for (int count = 0; count >= 0; count = in.read(chunk)) {
                                bytes += count;
                            }
                        }
                        return bytes;
                    });
        }
        if (runAll(downloads, DOWNLOADS_PER_HOST * hosts.size()) != storedBytes) {
            throw new IllegalStateException("A download was cut short");
        }
    }

    private static long runAll(List<Callable<Long>> work, int threads) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            long sum = 0;
            for (Future<Long> done : pool.invokeAll(work)) {
                sum += done.get();
            }
            return sum;
        } finally {
            pool.shutdownNow();
        }
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeAllQuietly(hosts);
        run.delete();
    }
}
