package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class TaskPartitionsTest extends StoreTestBase {
    private static final byte[] RECORD = "over the weir, ".repeat(4).getBytes(UTF_8);
    private static final int RECORDS = 5_000;
    private static final long RAW_BYTES = RECORDS * (4L + RECORD.length);

    private Partition written(PartitionOptions options) throws IOException {
        Partition partition = store.createPartition(options);
        for (int index = 0; index < RECORDS; index++) {
            partition.writer().write(index % 2, RECORD);
        }
        partition.writer().finish();
        return partition;
    }

    @Test
    void eachPartitionHasItsOwnCodecAndSizes() throws IOException {
        PartitionOptions plain = new PartitionOptions(2);
        TaskPartitions.setCodec(plain, Codec.NONE);
        try (Partition large = written(plain);
                Partition small = written(new PartitionOptions(2))) {
            TaskPartitions.Sizes none = TaskPartitions.sizes(large);
            TaskPartitions.Sizes auto = TaskPartitions.sizes(small);
            assertThat(none.rawBytes()).isEqualTo(auto.rawBytes()).isEqualTo(RAW_BYTES);
            assertThat(none.storedBytes()).isEqualTo(none.diskBytes()).isGreaterThan(RAW_BYTES);
            assertThat(auto.storedBytes()).isEqualTo(auto.diskBytes()).isLessThan(RAW_BYTES / 10);
            assertThat(none.lz4Bytes()).isBetween(1L, RAW_BYTES / 10);
            assertThat(none.diskBytes() + auto.diskBytes())
                    .isEqualTo(store.stats().diskBytesInUse());
        }
    }

    @Test
    void onlyTheBytesOnDiskGoWithThePartition() throws IOException {
        Partition released = written(new PartitionOptions(2));
        Partition closed = written(new PartitionOptions(2));
        released.release("the test says so");
        closed.close();
        closed.close();
        for (Partition gone : new Partition[] {released, closed}) {
            assertThat(TaskPartitions.sizes(gone).rawBytes()).isEqualTo(RAW_BYTES);
            assertThat(TaskPartitions.sizes(gone).diskBytes()).isZero();
        }
        released.close();
    }

    @Test
    void anOwnerIsInTheFileAndChangesNoRecord() throws IOException {
        PartitionOptions options = new PartitionOptions(2);
        TaskPartitions.setOwner(options, "1", "a\0\"é\"\n", "2", "€".repeat(100_000), 3, 4);
        try (Partition partition = written(options);
                View view = partition.openView(0, 1, null)) {
            assertThat(view.readRecord(Wait.FOR_DISK).bytes()).isEqualTo(RECORD);
            Path file = Fixtures.filesUnder(folder).get(0);
            assertThat(new String(Files.readAllBytes(file), UTF_8))
                    .contains("a\uFFFD\"é\"\n", "€".repeat(85) + "\3\4")
                    .doesNotContain("€".repeat(86));
        }
        TaskPartitions.setOwner(options, "", "", "", "", -1, 0);
        assertThatThrownBy(() -> store.createPartition(options))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessage("a subtask cannot be -1");
    }
}
