package io.spillway.it.jobs;

import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** Lends each test a cluster of its own, and keeps it for the next, since a start takes long. */
final class InstalledClusters implements AutoCloseable {
    private final Queue<InstalledCluster> idle = new ConcurrentLinkedQueue<>();

    /** A cluster on which a test has failed is not used again. */
    void lend(ThrowingConsumer<InstalledCluster> test) throws Throwable {
        InstalledCluster cluster = idle.poll();
        if (cluster == null) {
            cluster = new InstalledCluster();
        }
        try {
            cluster.awaitIdle();
            test.accept(cluster);
            cluster.awaitIdle();
        } catch (Throwable failure) {
            cluster.close();
            throw failure;
        }
        idle.add(cluster);
    }

    @Override
    public void close() throws IOException {
        for (InstalledCluster cluster : idle) {
            cluster.close();
        }
    }
}
