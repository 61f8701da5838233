package io.spillway;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Lends a few pages, and overwrites them on return, so that any later use spoils the data. */
class PagePool implements WriteMemory {
    private static final int PAGE_BYTES = 4096;

    private final int pages;
    private final List<ByteBuffer> lent = new ArrayList<>();

    PagePool(int pages) {
        this.pages = pages;
    }

    @Override
    public int pageBytes() {
        return PAGE_BYTES;
    }

    @Override
    public int expectedPages() {
        return pages;
    }

    @Override
    public synchronized ByteBuffer take() throws IOException {
        if (lent.size() == pages) {
            return null;
        }
        ByteBuffer page = ByteBuffer.allocateDirect(PAGE_BYTES);
        lent.add(page);
        return page;
    }

    @Override
    public synchronized void giveBack() {
        lent.forEach(page -> page.put(new byte[PAGE_BYTES]));
        lent.clear();
    }

    synchronized int lentPages() {
        return lent.size();
    }
}
