package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A finished file opens without its store, from a path or from any source of bytes. */
class FinishedFileTest extends StoreTestBase {
    private static final class Memory implements ByteSource {
        private final byte[] bytes;
        private Exception failure;

        Memory(byte[] bytes) {
            this.bytes = bytes;
        }

        @Override
        public long size() {
            return bytes.length;
        }

        @Override
        public void readFully(long offset, byte[] buffer) throws IOException {
            if (failure instanceof IOException) {
                throw (IOException) failure;
            } else if (failure != null) {
                throw (RuntimeException) failure;
            }
            System.arraycopy(bytes, (int) offset, buffer, 0, buffer.length);
        }
    }

    private Path onlyFile() throws IOException {
        return Fixtures.filesUnder(folder).get(0);
    }

    private byte[] threeNumbers() throws IOException {
        Partition partition = Fixtures.numbered(store, new PartitionOptions(3));
        try (partition) {
            return Files.readAllBytes(onlyFile());
        }
    }

    private static List<String> records(View view) throws IOException {
        List<String> records = new ArrayList<>();
        try (view) {
            Item item;
            while ((item = view.readRecord(Wait.FOR_DISK)).content() != Content.END) {
                records.add(new String(item.bytes(), UTF_8));
            }
        }
        return records;
    }

    @Test
    void aPathGivesTheRecordsAndReportsFreedSubpartitions() throws Exception {
        PartitionOptions options = new PartitionOptions(3).releasePolicy(ReleasePolicy.INCREMENTAL);
        try (Partition partition = Fixtures.numbered(store, options);
                FinishedFile file = FinishedFile.open(onlyFile())) {
            assertThat(file.subpartitions()).isEqualTo(3);
            assertThat(records(file.openView(0, 3))).containsExactly("0", "1", "2");
            assertThat(partition.state()).isEqualTo(PartitionState.FINISHED);

            Fixtures.consume(partition, 1, 2);
            store.waitForCleanup();

            assertThatThrownBy(() -> file.openView(0, 2))
                    .isInstanceOf(SpillwayException.NotFound.class);
            assertThat(records(file.openView(2, 3))).containsExactly("2");
        }
    }

    @Test
    void aViewKeepsItsSourceAfterTheFileAndTheStoreAreGone() throws Exception {
        View view;
        try (FinishedFile file = FinishedFile.open("memory", new Memory(threeNumbers()))) {
            view = file.openView(1, 3);
        }
        store.close();
        System.gc();

        assertThat(records(view)).containsExactly("1", "2");
    }

    @Test
    void aSourcesFailureIsTheCauseAndNeverTheEnd() throws Exception {
        Memory source = new Memory(threeNumbers());
        try (FinishedFile file = FinishedFile.open("s3://bucket/key", source);
                View first = file.openView(0, 3);
                View second = file.openView(0, 3)) {
            source.failure = new IOException("the network is down");
            assertThatThrownBy(() -> first.readFrames(ByteBuffer.allocate(1 << 16), Wait.FOR_DISK))
                    .isExactlyInstanceOf(SpillwayException.class)
                    .hasMessageContaining("s3://bucket/key")
                    .cause()
                    .isSameAs(source.failure);
            assertThatThrownBy(() -> FinishedFile.open("other", source))
                    .cause()
                    .isSameAs(source.failure);
            source.failure = new ArithmeticException("a bug");
            assertThatThrownBy(() -> second.readRecord(Wait.FOR_DISK)).isSameAs(source.failure);

            source.failure = null;
            assertThatThrownBy(() -> first.peek(Wait.FOR_DISK))
                    .hasMessageContaining("s3://bucket/key");
            assertThat(records(file.openView(0, 1))).containsExactly("0");
        }
    }

    @Test
    void badFilesAndArgumentsAreRefused() throws Exception {
        byte[] bytes = threeNumbers();
        Memory cut = new Memory(Arrays.copyOf(bytes, bytes.length - 1));
        assertThatThrownBy(() -> FinishedFile.open("cut", cut))
                .isInstanceOf(SpillwayException.Damaged.class)
                .hasMessageContaining("cannot open cut: unfinished");
        assertThatThrownBy(() -> FinishedFile.open(folder.resolve("absent")))
                .isExactlyInstanceOf(SpillwayException.class)
                .hasMessageContaining("absent");

        FinishedFile file = FinishedFile.open("whole", new Memory(bytes));
        assertThatIllegalArgumentException().isThrownBy(() -> file.openView(-1, 1));
        assertThatIllegalArgumentException().isThrownBy(() -> file.openView(0, 4));
        try (View view = file.openView(0, 1)) {
            assertThatIllegalArgumentException().isThrownBy(() -> view.readRecord(Wait.NEVER));
        }
        file.close();
        file.close();
        assertThatIllegalStateException().isThrownBy(() -> file.openView(0, 1));
    }
}
