package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the binding's tests share. */
final class Fixtures {
    static final Path ROOT = Path.of(System.getProperty("test.root", "."));

    private Fixtures() {}

    /** A finished partition whose every subpartition holds one record: its number. */
    static Partition numbered(Store store, PartitionOptions options) throws IOException {
        Partition partition = store.createPartition(options);
        for (int target = 0; target < options.subpartitions; target++) {
            partition.writer().write(target, String.valueOf(target).getBytes(UTF_8));
        }
        partition.writer().finish();
        return partition;
    }

    /** Reads a range to its end, and closes the view. */
    static List<Item> consume(Partition partition, int start, int end) throws IOException {
        List<Item> items = new ArrayList<>();
        try (View view = partition.openView(start, end, null)) {
            Item item;
            while ((item = view.readRecord(Wait.FOR_DISK)).content() != Content.END) {
                items.add(item);
            }
        }
        return items;
    }

    static List<Path> filesUnder(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            return paths.filter(Files::isRegularFile).collect(Collectors.toList());
        }
    }

    static <T> void await(String what, Callable<T> actual, T expected) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
        while (!actual.call().equals(expected) && System.nanoTime() - deadline < 0) {
            Thread.sleep(5);
        }
        assertThat(actual.call()).as(what).isEqualTo(expected);
    }
}
