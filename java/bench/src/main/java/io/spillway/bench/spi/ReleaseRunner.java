package io.spillway.bench.spi;

import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.InputGate;

/** Releases one partition, each of whose subpartitions has a consumer that has stopped reading. */
final class ReleaseRunner {
    /** {@code spaceBackMillis} is infinite if the space did not come back in time. */
    record Timing(double callMillis, double spaceBackMillis) {}

    static final int VIEWS = 1000;
    static final int PATIENCE_SECONDS = 5;

    private static final int RECORD_BYTES = 1020;
    private static final int SETTLE_MILLIS = 300;

    private final Path directory;

    ReleaseRunner(Path directory) {
        this.directory = directory;
    }

    Timing run(Contender contender, Cell.Channels channels, int sizeMib) throws Exception {
        NodeOptions options = contender.options();
        // Each stalled remote gate keeps ten network buffers.
        NodeOptions roomy = options.with(NodeOptions.NETWORK_MEMORY, "320m");
        try (ShuffleNode producer = new ShuffleNode(options, directory);
                ShuffleNode other = new ShuffleNode(roomy, directory)) {
            ShuffleNode consumer = channels == Cell.Channels.LOCAL ? producer : other;
            Output output = write(producer, sizeMib);
            List<InputGate> gates = new ArrayList<>();
            for (int subpartition = 0; subpartition < VIEWS; subpartition++) {
                gates.add(consumer.openGate(output, subpartition, subpartition));
            }
            List<Buffer> held = takeOneBufferEach(gates);
            if (!contender.isFlink() && producer.gauge("liveViews") != VIEWS) {
                throw new IllegalStateException(producer.gauge("liveViews") + " views are open");
            }

            Timing timing = release(output, producer.files().bytes());

            // The gates first: Flink throws when a buffer goes back to an open channel that failed.
            for (InputGate gate : gates) {
                gate.close();
            }
            held.forEach(Buffer::recycleBuffer);
            return timing;
        }
    }

    /** Random records, so that the file is as large as they are, and on the disk. */
    private static Output write(ShuffleNode producer, int sizeMib) throws IOException {
        Output output = producer.createOutput(VIEWS);
        SplittableRandom random = new SplittableRandom(1);
        byte[] record = new byte[RECORD_BYTES];
        long records = ((long) sizeMib << 20) / (Integer.BYTES + RECORD_BYTES);
        for (long index = 0; index < records; index++) {
            random.nextBytes(record);
            output.emit(record, (int) (index % VIEWS));
        }
        output.finish();
        Disk.sync(producer.files().list());
        return output;
    }

    /** Not every gate gets one: the first views may have taken all the read memory. */
    private static List<Buffer> takeOneBufferEach(List<InputGate> gates) throws Exception {
        Thread.sleep(SETTLE_MILLIS);
        List<Buffer> held = new ArrayList<>();
        for (InputGate gate : gates) {
            gate.pollNext().map(BufferOrEvent::getBuffer).ifPresent(held::add);
        }
        return held;
    }

    private Timing release(Output output, long fileBytes) throws IOException, InterruptedException {
        FileStore disk = Files.getFileStore(directory);
        // Neither a collection nor the cleaners that follow it may take a core during the call.
        System.gc();
        Thread.sleep(SETTLE_MILLIS);
        long goalBytes = disk.getUnallocatedSpace() + fileBytes * 9 / 10;

        long start = System.nanoTime();
        output.release();
        double callMillis = millisSince(start);

        while (disk.getUnallocatedSpace() < goalBytes) {
            if (millisSince(start) > TimeUnit.SECONDS.toMillis(PATIENCE_SECONDS)) {
                return new Timing(callMillis, Double.POSITIVE_INFINITY);
            }
            LockSupport.parkNanos(200_000);
        }
        return new Timing(callMillis, millisSince(start));
    }

    private static double millisSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e6;
    }
}
