package io.spillway;

import static io.spillway.Fixtures.consume;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A call that is cut short, or that another call lands inside of, loses and leaks nothing. */
class InterruptedCallTest extends StoreTestBase {
    private static final int RECORD_BYTES = 3_000;
    private static final int RECORDS_PER_DIVE = 2_000;

    private final byte[] record = new byte[RECORD_BYTES];
    private int accepted;
    private int overflows;

    @AfterEach
    void restoreLogging() {
        Spillway.setLogHandler(System.getLogger("io.spillway")::log);
    }

    @Test
    void aStackOverflowInAWriteLosesNoEarlierRecord() throws IOException {
        try (Partition partition = store.createPartition(new PartitionOptions(1))) {
            // Classes and call sites must not be linked on a full stack.
            while (accepted < 50) {
                writeNext(partition.writer());
            }
            writeOnTheWayBack(partition.writer());
            partition.writer().finish();

            assertThat(overflows).isPositive();
            List<Item> items = consume(partition, 0, 1);
            assertThat(items.size()).isEqualTo(accepted);
            for (int index = 0; index < accepted; index++) {
                assertThat(items.get(index).bytes()[0]).isEqualTo((byte) index);
            }
        }
    }

    /** Fills the stack, and then writes with a little more room each time. */
    private void writeOnTheWayBack(Writer writer) throws IOException {
        try {
            writeOnTheWayBack(writer);
        } catch (StackOverflowError full) {
            // This is the deepest frame.
        }
        try {
            if (accepted < RECORDS_PER_DIVE) {
                writeNext(writer);
            }
        } catch (StackOverflowError inTheWrite) {
            overflows++;
        }
    }

    private void writeNext(Writer writer) throws IOException {
        record[0] = (byte) accepted;
        writer.write(0, record);
        accepted++;
    }

    @Test
    void aLogHandlerCanNeitherWriteToNorCloseTheWriterThatLogs() throws Exception {
        Path broken = folder.resolve("broken");
        List<Throwable> refusals = new ArrayList<>();
        try (Store logging = Store.open(new StoreOptions(broken, folder));
                Partition partition = logging.createPartition(new PartitionOptions(1))) {
            // The first write finds this directory unusable, logs that, and takes the other.
            Files.move(broken, folder.resolve("moved"));
            Files.createFile(broken);
            Writer writer = partition.writer();
            Spillway.setLogHandler(
                    (level, message, cause) -> {
                        refusals.add(catchThrowable(() -> writer.write(0, record)));
                        refusals.add(catchThrowable(writer::close));
                    });

            writer.write(0, record);
            writer.finish();

            assertThat(refusals).hasSize(2).hasOnlyElementsOfType(IllegalStateException.class);
            assertThat(consume(partition, 0, 1)).hasSize(1);
            Files.delete(broken);
        }
    }

    @Test
    void aCloseThatWasRefusedCanBeMadeAgainButOnlyOnce() {
        AtomicInteger calls = new AtomicInteger();
        Handle handle =
                new Handle(
                        this,
                        1,
                        value -> {
                            if (calls.incrementAndGet() == 1) {
                                throw new IllegalStateException("refused");
                            }
                        });

        assertThatThrownBy(handle::close).hasMessage("refused");
        handle.close();
        handle.close();

        assertThat(calls).hasValue(2);
    }
}
