package io.spillway.demo;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.spi.GateReader;
import io.spillway.testkit.spi.NodeOptions;
import io.spillway.testkit.spi.Output;
import io.spillway.testkit.spi.ShuffleNode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Random;
import org.apache.flink.runtime.io.network.buffer.Buffer;
import org.apache.flink.runtime.io.network.partition.PartitionException;
import org.apache.flink.runtime.io.network.partition.consumer.BufferOrEvent;
import org.apache.flink.runtime.io.network.partition.consumer.IndexedInputGate;

/** The two release strategies, close up: one TaskManager's shuffle, driven without a job. */
final class ReleaseTour {
    private static final Path SCRATCH = Path.of(System.getProperty("java.io.tmpdir"));
    private static final int CONSUMERS = 2;
    private static final int RECORD_BYTES = 1024;
    private static final int RECORDS = 64 * 1024;

    private ReleaseTour() {}

    static void byTheScheduler() throws Exception {
        try (ShuffleNode node = new ShuffleNode(NodeOptions.spillway(), SCRATCH)) {
            Output partition = write(node);
            IndexedInputGate consumer = node.openGate(partition, 0, 0);
            Buffer held = GateReader.next(consumer).getBuffer();
            ByteBuffer copy =
                    ByteBuffer.allocate(held.getSize()).put(held.getNioBufferReadable()).flip();
            Console.line("A consumer takes one buffer and stalls.");

            partition.release();
            awaitNoFile(node);
            Console.line("The scheduler releases the partition: the file is closed and deleted.");
            Console.claim(
                    copy.equals(held.getNioBufferReadable()),
                    "The consumer's buffer is unchanged.");
            held.recycleBuffer();
            Console.claim(
                    !readsToTheEnd(consumer),
                    "When it reads on, it gets an error, not an early end of the data.");
            consumer.close();
        }
    }

    static void byConsumption() throws Exception {
        try (ShuffleNode node =
                new ShuffleNode(
                        NodeOptions.spillway().with("spillway.release-policy", "consumed"),
                        SCRATCH)) {
            Output partition = write(node);

            consume(node, partition, 0);
            Console.claim(
                    node.files().bytes() > 0,
                    "The first consumer reads its share: the file stays.");

            consume(node, partition, 1);
            awaitNoFile(node);
            Await.until(
                    "Flink forgets the partition",
                    () -> node.environment().getPartitionsOccupyingLocalResources().isEmpty());
            Console.claim(
                    node.gauge("releasedByConsumption") == 1
                            && node.gauge("releasedByScheduler") == 0,
                    "The second reads its share: the file is deleted, and Flink is called back.");
        }
    }

    private static Output write(ShuffleNode node) throws IOException {
        Output partition = node.createOutput(CONSUMERS);
        Random random = new Random(1);
        byte[] record = new byte[RECORD_BYTES];
        for (int index = 0; index < RECORDS; index++) {
            random.nextBytes(record);
            partition.emit(record, index % CONSUMERS);
        }
        partition.finish();
        Console.line(
                "A producer writes "
                        + Console.mebibytes(node.files().bytes())
                        + " for "
                        + CONSUMERS
                        + " consumers.");
        return partition;
    }

    private static void consume(ShuffleNode node, Output partition, int subpartition)
            throws Exception {
        IndexedInputGate consumer = node.openGate(partition, subpartition, subpartition);
        drain(consumer);
        consumer.close();
    }

    private static boolean readsToTheEnd(IndexedInputGate consumer)
            throws IOException, InterruptedException {
        try {
            drain(consumer);
            return true;
        } catch (PartitionException released) {
            return false;
        }
    }

    private static void drain(IndexedInputGate consumer) throws IOException, InterruptedException {
        while (!consumer.isFinished()) {
            BufferOrEvent next = GateReader.next(consumer);
            if (next.isBuffer()) {
                next.getBuffer().recycleBuffer();
            }
        }
    }

    private static void awaitNoFile(ShuffleNode node) throws Exception {
        Await.until(
                "the file is gone",
                () -> node.files().list().isEmpty() && node.gauge("openFiles") == 0);
    }
}
