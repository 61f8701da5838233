package io.spillway;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a store, and fails one that leaves a handle, a reference or a file behind. */
abstract class StoreTestBase {
    static final int FRAME_BYTES = 4096;

    @TempDir Path folder;
    Store store;
    private LiveObjects liveAtStart;

    @BeforeEach
    void openStore() throws SpillwayException {
        liveAtStart = new LiveObjects();
        store = Store.open(new StoreOptions(folder).frameBytes(FRAME_BYTES));
    }

    @AfterEach
    void closeStore() throws Exception {
        store.close();
        Fixtures.await("handles and references", liveAtStart::added, LiveObjects.NONE);
        assertThat(Fixtures.filesUnder(folder)).isEmpty();
    }
}
