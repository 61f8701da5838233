package io.spillway.it.jobs;

import io.spillway.testkit.jobs.EmbeddedCluster;
import io.spillway.testkit.jobs.Settings;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;

/** Gives a class of tests two clusters that differ only in their shuffle. */
abstract class OnBothShuffles {
    @AutoClose static EmbeddedCluster flink;
    @AutoClose static EmbeddedCluster spillway;

    @BeforeAll
    static void startClusters() throws Exception {
        flink = EmbeddedCluster.start(Jobs.SMALL_TASKS);
        spillway = EmbeddedCluster.start(Jobs.SMALL_TASKS.with(Settings.SPILLWAY));
    }
}
