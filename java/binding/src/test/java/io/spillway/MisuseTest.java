package io.spillway;

import static io.spillway.Fixtures.consume;
import static io.spillway.Fixtures.numbered;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class MisuseTest extends StoreTestBase {
    private static final byte[] RECORD = {1};

    private static void allThrow(Class<? extends Throwable> type, ThrowingCallable... calls) {
        for (int index = 0; index < calls.length; index++) {
            assertThatThrownBy(calls[index], "call %d", index).isInstanceOf(type);
        }
    }

    @Test
    void badOptionsAreRefused() {
        allThrow(
                IllegalArgumentException.class,
                () -> Store.open(new StoreOptions()),
                () -> Store.open(new StoreOptions(folder).frameBytes(1023)),
                () -> Store.open(new StoreOptions(folder).frameBytes(-1)),
                () -> Store.open(new StoreOptions(folder).writeMemoryBytes(0)),
                () -> Store.open(new StoreOptions(folder).readMemoryBytes(-1)),
                () -> Store.open(new StoreOptions(folder).maxDiskBytes(-1)),
                () -> Store.open(new StoreOptions(folder).ioThreads(0)),
                () -> store.createPartition(new PartitionOptions(0).onConsumed(() -> {})),
                () -> store.createPartition(new PartitionOptions(-1)),
                () -> store.createPartition(new PartitionOptions(Integer.MAX_VALUE)),
                () -> store.createPartition(new PartitionOptions(1).writeMemory(new PagePool(-1))));
    }

    @Test
    void aFolderInAnotherFileSystemOfJavasIsRefused() {
        Path inTheJdk = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules");
        assertThatThrownBy(() -> Store.open(new StoreOptions(inTheJdk)))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("jrt:");
    }

    @Test
    void badIndicesAndShortBuffersChangeNothing() throws IOException {
        try (Partition partition = store.createPartition(new PartitionOptions(2))) {
            Writer writer = partition.writer();
            writer.write(0, RECORD);
            allThrow(
                    IllegalArgumentException.class,
                    () -> writer.write(2, RECORD),
                    () -> writer.write(-2, new byte[10_000]),
                    () -> writer.writeEvent(new byte[FRAME_BYTES]));
            allThrow(IllegalStateException.class, () -> partition.openView(0, 1, () -> {}));
            writer.finish();

            ByteBuffer direct = ByteBuffer.allocateDirect(FRAME_BYTES);
            try (View view = partition.openView(0, 1, null)) {
                allThrow(
                        IllegalArgumentException.class,
                        () -> partition.openView(-1, 1, null),
                        () -> partition.openView(1, 1, null),
                        () -> partition.openView(0, 3, () -> {}),
                        () -> view.readFrames(ByteBuffer.allocate(FRAME_BYTES - 1), Wait.FOR_DISK),
                        () -> view.readFrames(ByteBuffer.allocateDirect(0), Wait.FOR_DISK),
                        () -> new Decoder().decode(direct, direct.duplicate()));
                allThrow(
                        ReadOnlyBufferException.class,
                        () -> view.readFrames(direct.asReadOnlyBuffer(), Wait.FOR_DISK));
                allThrow(IllegalStateException.class, () -> view.readRecord(Wait.FOR_DISK));
                assertThat(view.readFrames(direct, Wait.FOR_DISK)).isEqualTo(Content.FRAMES);
            }
            assertThat(consume(partition, 0, 2)).hasSize(1);
        }
    }

    @Test
    void aWriteAfterFinishIsRefusedAtOnce() throws IOException {
        try (Partition partition = numbered(store, new PartitionOptions(1))) {
            allThrow(
                    IllegalStateException.class,
                    () -> partition.writer().write(0, RECORD),
                    () -> partition.writer().write(0, new byte[0]),
                    () -> partition.writer().writeEvent(RECORD),
                    partition.writer()::finish);
            assertThat(consume(partition, 0, 1)).hasSize(1);
        }
    }

    @Test
    void closedObjectsRefuseCallsAndMayBeClosedAgain() throws IOException {
        Partition partition = numbered(store, new PartitionOptions(1));
        View view = partition.openView(0, 1, null);
        for (int round = 0; round < 2; round++) {
            store.close();
            partition.close();
            view.close();
            partition.release("too late");
        }
        // These take the places of the closed handles.
        try (Store next = Store.open(new StoreOptions(folder));
                Partition successor = numbered(next, new PartitionOptions(1));
                View nextView = successor.openView(0, 1, null)) {
            allThrow(
                    IllegalStateException.class,
                    store::stats,
                    store::waitForCleanup,
                    () -> store.createPartition(new PartitionOptions(1)),
                    partition::state,
                    () -> partition.openView(0, 1, null),
                    () -> partition.writer().write(0, RECORD),
                    () -> view.readRecord(Wait.FOR_DISK),
                    () -> view.peek(Wait.FOR_DISK),
                    () -> view.readFrames(ByteBuffer.allocate(FRAME_BYTES), Wait.FOR_DISK));
            assertThat(nextView.readRecord(Wait.FOR_DISK).content()).isEqualTo(Content.RECORD);
        }
    }

    @Test
    void theNativeMethodsCheckHandlesAndRangesThemselves() {
        allThrow(
                IllegalStateException.class,
                () -> Native.storeClose(0),
                () -> Native.partitionState(-1),
                () -> Native.writerFinish(1),
                () -> Native.viewPeek(Long.MIN_VALUE, true));
        allThrow(
                IllegalArgumentException.class,
                () -> Native.writerWrite(0, 0, RECORD, null, 1, 1),
                () -> Native.writerWrite(0, 0, null, ByteBuffer.allocateDirect(1), 0, 2),
                () -> Native.writerWrite(0, 0, RECORD, null, -1, 1),
                () -> Native.writerWriteBatch(0, new int[2], 2, RECORD, 1));
    }

    @Test
    void theStatusOfAPanicIsAnException() {
        assertThat(Native.newException(12, "Spillway panicked".getBytes(UTF_8)))
                .isExactlyInstanceOf(SpillwayException.class)
                .hasMessage("Spillway panicked");
    }
}
