package io.spillway.it.jobs;

import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import java.io.IOException;
import java.nio.file.Path;

/** What the tests behind {@code make cluster-test} share. */
final class RealClusters {
    static final String TAG = "cluster";

    /** Marks the tests that wait for minutes. */
    static final String SLOW = "slow";

    /** Marks the tests behind {@code make cluster-test-remote}. */
    static final String REMOTE = "remote";

    private RealClusters() {}

    static StandaloneCluster startJobManager(NodeSpec spec) throws IOException {
        return new StandaloneCluster(
                Path.of(System.getProperty("test.root"), "target", "cluster-test"), spec);
    }
}
