package io.spillway.it.jobs;

import static io.spillway.it.jobs.StoreRig.MIB;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.it.jobs.StoreRig.Held;
import io.spillway.testkit.jobs.BulkJob;
import io.spillway.testkit.jobs.Settings;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** An encrypted copy that was altered in the store gives no wrong row. On real processes. */
@Tag(RealClusters.TAG)
@Tag(RealClusters.REMOTE)
@Tag(StoreRig.EACH_CLIENT)
@Tag(StoreRig.MOUNTED)
class StoreTamperingTest {
    private static final BulkJob BULK = new BulkJob(MIB, 2, 1);

    /** A page and its seal, as docs/format.md gives them. */
    private static final int BLOCK_BYTES = 4096 + 24;

    enum Change {
        FLIP_A_BIT,
        SWAP_TWO_BLOCKS,
        CUT_THE_END,
        SWAP_IN_ANOTHER_COPY,
        DELETE
    }

    @RegisterExtension private final StoreRig rig = new StoreRig();

    @ParameterizedTest
    @EnumSource
    void onlyTheProducerOfTheAlteredCopyRunsAgain(Change change) throws Exception {
        CopyingCluster cluster = rig.cluster();
        Held held = rig.hold(cluster.flink, BULK, Settings.restarts(3));
        List<String> objects =
                rig.store().entries().stream().filter(it -> it.endsWith("/part-last")).toList();
        assertThat(objects).hasSize(BULK.producers());
        byte[] whole = rig.store().read(objects.get(0));
        if (change == Change.DELETE) {
            rig.store().delete(objects.get(0));
        } else {
            rig.store()
                    .write(objects.get(0), alter(whole, change, rig.store().read(objects.get(1))));
        }
        RemoteClusterTest.delete(cluster.localFiles());
        held.turnstile().open();

        assertThat(Jobs.tally(held.job())).isEqualTo(BULK.expected());
        var rest = cluster.flink.rest();
        assertThat(rest.attempts(held.job().getJobID()))
                .filteredOn(task -> task.stage().contains("Source") && task.number() > 0)
                .hasSize(1);
        assertThat(String.join("\n", rest.failures(held.job().getJobID())))
                .contains(objects.get(0).replace("/part-last", ""))
                .as("damage is not taken for an outage, which would be waited out")
                .doesNotContain("the store has");
    }

    private static byte[] alter(byte[] whole, Change change, byte[] other) {
        byte[] bytes = whole.clone();
        // The manifest has 16 bytes, of which the last four count those that follow.
        int start = 16 + ByteBuffer.wrap(whole).order(LITTLE_ENDIAN).getInt(12);
        int first = start + 10 * BLOCK_BYTES;
        switch (change) {
            case FLIP_A_BIT -> bytes[first] ^= 1;
            case SWAP_TWO_BLOCKS -> {
                System.arraycopy(whole, first, bytes, first + BLOCK_BYTES, BLOCK_BYTES);
                System.arraycopy(whole, first + BLOCK_BYTES, bytes, first, BLOCK_BYTES);
            }
            case CUT_THE_END -> bytes = Arrays.copyOf(whole, first);
            default -> bytes = other;
        }
        return bytes;
    }
}
