package io.spillway.testkit.jobs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;

/** Millions of rows in Flink's binary format, in few objects, so the collector hardly sees them. */
public final class RowPages {
    private static final int PAGE_BYTES = 64 * 1024;

    private final int arity;
    private final List<MemorySegment[]> pages = new ArrayList<>();

    /** For each row, where its length stands, counted from the start of the first page. */
    private long[] positions = new long[16];

    private int count;
    private long end;
    private long bytes;

    RowPages(int arity) {
        this.arity = arity;
    }

    void add(BinaryRowData row) {
        int size = row.getSizeInBytes();
        long capacity = (long) pages.size() * PAGE_BYTES;
        if (end + Integer.BYTES + size > capacity) {
            pages.add(new MemorySegment[] {MemorySegmentFactory.wrap(new byte[PAGE_BYTES])});
            end = capacity;
        }
        MemorySegment page = pages.get(pages.size() - 1)[0];
        int offset = (int) (end % PAGE_BYTES);
        page.putInt(offset, size);
        row.getSegments()[0].copyTo(row.getOffset(), page, offset + Integer.BYTES, size);
        if (count == positions.length) {
            positions = Arrays.copyOf(positions, 2 * count);
        }
        positions[count++] = end;
        end += Integer.BYTES + size;
        bytes += size;
    }

    public int count() {
        return count;
    }

    public long bytes() {
        return bytes;
    }

    /**
     * One of several equal shares of {@code total} rows, going round the table as often as that
     * takes. The iterator reuses its row object.
     */
    Iterator<RowData> share(long total, int index, int shares) {
        long stop = total * (index + 1) / shares;
        return new Iterator<>() {
            private final BinaryRowData row = new BinaryRowData(arity);
            private long next = total * index / shares;

            @Override
            public boolean hasNext() {
                return next < stop;
            }

            @Override
            public RowData next() {
                if (!hasNext()) {
                    throw new NoSuchElementException();
                }
                long position = positions[(int) (next++ % count)];
                MemorySegment[] page = pages.get((int) (position / PAGE_BYTES));
                int offset = (int) (position % PAGE_BYTES);
                row.pointTo(page, offset + Integer.BYTES, page[0].getInt(offset));
                return row;
            }
        };
    }
}
