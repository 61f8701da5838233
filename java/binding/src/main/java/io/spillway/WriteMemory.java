package io.spillway;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Lends one writer its memory, page by page, from a pool of the host's. The methods run inside that
 * writer's calls, and must not call the writer.
 */
public interface WriteMemory {
    /**
     * Returns the size of every page.
     *
     * @return a power of two, at least 1,024
     */
    int pageBytes();

    /**
     * Returns about how many pages are to be had at once, which sets how finely they are divided.
     *
     * @return an estimate
     */
    int expectedPages();

    /**
     * Lends a page. Nothing else may touch or free its memory until {@link #giveBack}.
     *
     * @return a direct buffer whose first {@link #pageBytes} are the page, or null to make the
     *     writer write out what it holds
     * @throws IOException to fail the writer and its partition
     */
    @Nullable ByteBuffer take() throws IOException;

    /**
     * Ends the loan of all pages taken so far. It comes after each write-out, and on close, but not
     * from the Cleaner of a writer that was never closed.
     */
    void giveBack();
}
