package io.spillway;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Stands between the library and a {@link WriteMemory}: keeps its pages alive, and its failure. */
final class LentPages {
    final int pageBytes;
    final int expectedPages;
    private final WriteMemory memory;
    private final List<ByteBuffer> lent = new ArrayList<>();
    private @Nullable Throwable failure;

    LentPages(WriteMemory memory) {
        this.memory = memory;
        this.pageBytes = memory.pageBytes();
        this.expectedPages = memory.expectedPages();
    }

    @Nullable ByteBuffer take() {
        if (failure != null) {
            return null;
        }
        try {
            ByteBuffer page = memory.take();
            if (page != null) {
                if (!page.isDirect() || page.isReadOnly() || page.capacity() < pageBytes) {
                    throw new IllegalArgumentException(
                            "a page must be a writable direct buffer of " + pageBytes + " bytes");
                }
                lent.add(page);
            }
            return page;
        } catch (Throwable thrown) {
            failure = thrown;
            return null;
        }
    }

    /** For a page that overlaps another, which only the library can see. */
    void refuse() {
        failure = new IllegalArgumentException("a page shares memory with one that is still lent");
    }

    void giveBack() {
        lent.clear();
        try {
            memory.giveBack();
        } catch (Throwable thrown) {
            if (failure == null) {
                failure = thrown;
            } else if (failure != thrown) {
                failure.addSuppressed(thrown);
            }
        }
    }

    /** Ends the loan for good, once the library has let go of the pages. */
    void close() {
        lent.clear();
        memory.giveBack();
    }

    /** Releases the partition, and throws, if the memory has thrown during a native call. */
    void checkFor(Partition partition) throws IOException {
        Throwable thrown = failure;
        if (thrown == null) {
            return;
        }
        partition.release("its write memory failed: " + thrown);
        if (thrown instanceof RuntimeException) {
            throw (RuntimeException) thrown;
        }
        if (thrown instanceof Error) {
            throw (Error) thrown;
        }
        throw thrown instanceof IOException ? (IOException) thrown : new IOException(thrown);
    }
}
