package io.spillway.bench.jobs;

import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Embedded clusters that differ only in their shuffle, by name. */
final class Contenders implements AutoCloseable {
    static final String FLINK = "Flink";
    static final String SPILLWAY = "Spillway";

    private final Map<String, EmbeddedCluster> clusters = new LinkedHashMap<>();
    private final Settings common;

    Contenders(Settings common) {
        this.common = common;
    }

    /** The README's install, with a release policy. */
    static Settings releasePolicy(String policy) throws IOException {
        return Manual.install().with("spillway.release-policy", policy);
    }

    void start(String name, Settings shuffle) throws Exception {
        clusters.put(name, EmbeddedCluster.start(shuffle.with(common)));
    }

    List<String> names() {
        return List.copyOf(clusters.keySet());
    }

    EmbeddedCluster cluster(String name) {
        return Objects.requireNonNull(clusters.get(name));
    }

    @Override
    public void close() throws IOException {
        for (EmbeddedCluster cluster : clusters.values()) {
            cluster.close();
        }
    }
}
