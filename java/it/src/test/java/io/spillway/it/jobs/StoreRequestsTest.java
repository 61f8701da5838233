package io.spillway.it.jobs;

import static io.spillway.it.jobs.StoreRig.MIB;
import static io.spillway.testkit.jobs.Turnstile.NO_HOLD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.spillway.it.jobs.StoreRig.Held;
import io.spillway.testkit.cluster.NodeSpec;
import io.spillway.testkit.cluster.StandaloneCluster;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Settings;
import io.spillway.testkit.jobs.Tally;
import io.spillway.testkit.jobs.Turnstile;
import io.spillway.testkit.remote.ManyCopiesJob;
import java.nio.file.Files;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.core.execution.JobClient;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The manual's table of requests, against what an S3 server gets from real processes. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.EACH_CLIENT)
class StoreRequestsTest {
    @RegisterExtension private final StoreRig rig = new StoreRig();

    @Test
    void theManualsCountsAreWithinATenthOfTheServers() throws Exception {
        CopyingCluster cluster = rig.cluster();
        StandaloneCluster flink = cluster.flink;
        ManyCopiesJob many = new ManyCopiesJob(4, 50);
        long puts = StoreRig.settled(flink, "remotePuts");
        rig.relay().takeRequests();
        Held small = rig.hold(flink, many);
        assertThat(StoreRig.settled(flink, "remotePuts") - puts).isEqualTo(many.partitions());
        double written = requestsForEach("object written", many.partitions());

        small.turnstile().open();
        assertThat(Jobs.tally(small.job())).isEqualTo(many.expected());
        rig.store().awaitEmpty();
        double deleted = requestsForEach("copy deleted", many.partitions());

        BulkJob bulk = new BulkJob(24 * MIB, 8, 3);
        Turnstile before = rig.turnstile();
        Turnstile after = rig.turnstile();
        var environment = flink.environment(Settings.DEFAULTS);
        var numbers = bulk.numbers(environment, NO_HOLD);
        Tally.take(
                numbers.map(before.beforeReading())
                        .setParallelism(bulk.consumers())
                        .map(after.afterReading())
                        .setParallelism(bulk.consumers()),
                bulk.consumers());
        JobClient job = StoreRig.held(environment.executeAsync(), before, bulk.consumers()).job();
        RemoteClusterTest.delete(cluster.localFiles());
        long gets = StoreRig.settled(flink, "remoteGets");
        rig.relay().takeRequests();
        before.open();
        after.awaitArrivals(bulk.consumers());
        double read = requestsForEach("range read", StoreRig.settled(flink, "remoteGets") - gets);
        after.open();
        assertThat(Jobs.tally(job)).isEqualTo(bulk.expected());

        Matcher row =
                Pattern.compile(
                                "(?i)\\| `flink-s3-fs-"
                                        + StoreRig.CLIENT
                                        + "` \\| (\\S+) \\| (\\S+) \\| (\\S+) \\|")
                        .matcher(
                                Files.readString(
                                        NodeSpec.suppliedPath("test.root")
                                                .resolve("docs/remote.md")));
        assertThat(row.find()).as("the manual has a row for this client").isTrue();
        assertThat(Double.parseDouble(row.group(1))).isCloseTo(written, withinPercentage(10));
        assertThat(Double.parseDouble(row.group(2))).isCloseTo(read, withinPercentage(10));
        assertThat(Double.parseDouble(row.group(3))).isCloseTo(deleted, withinPercentage(10));
    }

    /** The manual counts the lease apart. */
    private double requestsForEach(String what, long count) throws Exception {
        rig.relay().awaitQuiet();
        Map<String, Integer> kinds = new TreeMap<>();
        for (String request : rig.relay().takeRequests()) {
            if (!request.contains("lease")) {
                String kind = request.contains("prefix=") ? "LIST" : request.split(" ", 2)[0];
                kinds.merge(kind, 1, Integer::sum);
            }
        }
        double each = kinds.values().stream().mapToDouble(sum -> sum).sum() / count;
        StoreRig.report("%.2f requests for each %s: %s for %d", each, what, kinds, count);
        return each;
    }
}
