import static java.nio.charset.StandardCharsets.UTF_8;

import io.spillway.Content;
import io.spillway.Item;
import io.spillway.Partition;
import io.spillway.PartitionOptions;
import io.spillway.ReleasePolicy;
import io.spillway.SpillwayException;
import io.spillway.Store;
import io.spillway.StoreOptions;
import io.spillway.View;
import io.spillway.Wait;
import io.spillway.Writer;
import java.io.IOException;
import java.nio.file.Path;

/** Both release strategies, in Java: {@code java -cp SPILLWAY_JAR Release.java DIRECTORY}. */
public final class Release {
    private Release() {}

    public static void main(String[] arguments) throws IOException {
        Path directory = Path.of(arguments.length > 0 ? arguments[0] : ".");
        try (Store store = Store.open(new StoreOptions(directory))) {
            releaseByScheduler(store);
            releaseByConsumption(store);

            store.waitForCleanup();
            System.out.println(store.stats().diskBytesInUse() + " bytes left on disk");
        }
    }

    private static void produce(Writer writer) throws IOException {
        writer.write(0, "left".getBytes(UTF_8));
        writer.write(1, "right".getBytes(UTF_8));
        writer.finish();
    }

    /** The scheduler's release does not wait for a consumer that has stalled. */
    private static void releaseByScheduler(Store store) throws IOException {
        try (Partition partition = store.createPartition(new PartitionOptions(2))) {
            produce(partition.writer());
            try (View stalled = partition.openView(0, 2, null)) {
                partition.release("the job was cancelled");
                stalled.readRecord(Wait.FOR_DISK);
            } catch (SpillwayException.Released expected) {
                System.out.println("released by the scheduler");
            }
        }
    }

    /** The partition releases itself when each subpartition has been read to its end. */
    private static void releaseByConsumption(Store store) throws IOException {
        PartitionOptions options =
                new PartitionOptions(2)
                        .releasePolicy(ReleasePolicy.CONSUMED)
                        .onConsumed(() -> System.out.println("released by consumption"));
        try (Partition partition = store.createPartition(options)) {
            produce(partition.writer());
            for (int subpartition = 0; subpartition < 2; subpartition++) {
                try (View view = partition.openView(subpartition, subpartition + 1, null)) {
                    Item item;
                    while ((item = view.readRecord(Wait.FOR_DISK)).content() != Content.END) {
                        System.out.println("read " + new String(item.bytes(), UTF_8));
                    }
                }
            }
        }
    }
}
