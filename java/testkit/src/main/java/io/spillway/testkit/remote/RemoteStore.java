package io.spillway.testkit.remote;

import io.spillway.testkit.jobs.Await;
import io.spillway.testkit.jobs.Settings;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeoutException;

/** What {@code spillway.remote.dir} points at. */
public interface RemoteStore extends Closeable {
    /** Starts a store of the kind {@code file} or {@code s3}, with its data under a directory. */
    static RemoteStore start(String kind, Path directory) throws Exception {
        return switch (kind) {
            case "file" -> new LocalStore(directory);
            case "s3" -> S3Store.start(directory);
            default -> throw new IllegalArgumentException("A store is file or s3, not " + kind);
        };
    }

    /** The options with which a cluster copies its partitions here. */
    Settings settings();

    /** Every file and folder in it, each by its path from the top. */
    List<String> entries() throws IOException, InterruptedException;

    byte[] read(String entry) throws IOException, InterruptedException;

    void write(String entry, byte[] content) throws IOException, InterruptedException;

    void delete(String entry) throws IOException, InterruptedException;

    long largestObjectBytes() throws IOException, InterruptedException;

    /** How many partitions have a copy, or the start of one. */
    default long copies() throws IOException, InterruptedException {
        return entries().stream()
                .filter(entry -> entry.matches(".*/part-[^/]*"))
                .map(entry -> entry.substring(0, entry.lastIndexOf('/')))
                .distinct()
                .count();
    }

    default void awaitEmpty() throws Exception {
        try {
            Await.until("the store is empty", () -> entries().isEmpty());
        } catch (TimeoutException stillThere) {
            throw new IllegalStateException("Left in the store: " + entries(), stillThere);
        }
    }
}
