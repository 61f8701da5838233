package io.spillway.flink.fetch;

import io.spillway.CopiedFile;
import io.spillway.flink.remote.CopiedDescriptor;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Future;
import org.apache.flink.annotation.Internal;
import org.apache.flink.runtime.jobgraph.IntermediateDataSetID;
import org.jspecify.annotations.Nullable;

/**
 * The copies that one gate reads, in order. While one thread reads the first, those behind it are
 * opened and fetched, within the gate's share of the memory. The monitor is never held across a
 * request.
 */
@Internal
public final class CopyQueue {
    /** Enough to keep all requests busy while as many wait to be read. */
    private static final int MAX_OPEN = 2 * Downloads.MAX_REQUESTS;

    private final Downloads downloads;
    private final Downloads.Result result;
    private final int hosts;
    private final int channels;

    private final Deque<Entry> waiting = new ArrayDeque<>();
    private final Deque<Entry> opened = new ArrayDeque<>();
    private long heldBytes;
    private int heldBlocks;
    private boolean isReading;
    private boolean isResting;
    private boolean isClosed;

    private static final class Entry {
        final CopiedDescriptor where;
        final int start;
        final int end;
        final Deque<Held> held = new ArrayDeque<>();
        @Nullable Future<?> opening;
        @Nullable OpenCopy copy;

        /** The step that is being read, and the one and the offset that are fetched next. */
        int readStep;

        int fetchStep;
        long fetchOffset;

        Entry(CopiedDescriptor where, int start, int end) {
            this.where = where;
            this.start = start;
            this.end = end;
        }
    }

    /** A block, and how far this gate wants it. */
    private static final class Held {
        final Block block;
        final OpenCopy.Step step;
        final long bytes;

        Held(Block block, OpenCopy.Step step, long bytes) {
            this.block = block;
            this.step = step;
            this.bytes = bytes;
        }
    }

    /** The gate has so many {@code channels} in all, from so many {@code hosts}. */
    public CopyQueue(Downloads downloads, IntermediateDataSetID result, int hosts, int channels) {
        this.downloads = downloads;
        this.result = downloads.join(result);
        this.hosts = hosts;
        this.channels = channels;
    }

    /** Adds a range of subpartitions. Nothing is asked for until {@link #first} is called. */
    public synchronized void add(CopiedDescriptor where, int start, int end) {
        waiting.add(new Entry(where, start, end));
    }

    /** Waits for the first copy. Its reader calls {@link #removeFirst}, even if this fails. */
    public CopiedFile first() throws IOException {
        Entry first;
        Future<?> opening;
        synchronized (this) {
            setReading(!isClosed);
            advance();
            first = opened.peek();
            if (first != null
                    && first.opening != null
                    && !isClosed
                    && Downloads.hasFailed(first.opening)) {
                startOpening(first);
            }
            opening = first == null ? null : first.opening;
        }
        if (first != null && opening != null) {
            Downloads.await(opening);
            synchronized (this) {
                if (!isClosed && first.copy != null) {
                    first.copy.bytes.onRead = offset -> onRead(first, offset);
                    return first.copy.file;
                }
            }
        }
        throw new InterruptedIOException("The gate has been closed.");
    }

    /** Changes for as long as the first copy is worth waiting for. */
    public synchronized long progress() {
        Entry first = opened.peek();
        return first == null ? 0 : result.progressOf(first.where);
    }

    public synchronized void removeFirst() {
        Entry first = opened.poll();
        if (first != null) {
            discard(first, !isClosed);
        }
        setReading(!isClosed && !(opened.isEmpty() && waiting.isEmpty()));
        advance();
    }

    /** The task takes nothing, so others may have the memory. The next read ends this. */
    public synchronized void rest() {
        isResting = true;
        setReading(false);
        for (Entry entry : opened) {
            giveBack(entry, Long.MAX_VALUE, false);
            entry.fetchStep = entry.readStep;
            entry.fetchOffset = 0;
            if (entry.copy != null) {
                entry.copy.bytes.close();
            }
        }
    }

    private void setReading(boolean reads) {
        downloads.readers.addAndGet(Boolean.compare(reads, isReading));
        isReading = reads;
        isResting &= !reads;
    }

    /** Returns the end of the step that holds {@code offset}, or 0 if none does. */
    private synchronized long onRead(Entry entry, long offset) {
        List<OpenCopy.Step> steps = entry.copy == null ? List.of() : entry.copy.steps;
        int at = entry.readStep;
        while (at > 0 && offset < steps.get(at).start) {
            at--;
        }
        while (at < steps.size() && offset >= steps.get(at).end) {
            at++;
        }
        if (at == steps.size() || offset < steps.get(at).start) {
            return 0;
        }
        if (at != entry.readStep || isResting) {
            entry.readStep = at;
            entry.fetchStep = Math.max(entry.fetchStep, at);
            giveBack(entry, offset, true);
            setReading(!isClosed);
            advance();
        }
        return steps.get(at).end;
    }

    /** Opens and fetches what comes next, as far as it may. */
    private void advance() {
        if (!isReading) {
            return;
        }
        while (opened.size() < MAX_OPEN && !waiting.isEmpty()) {
            Entry entry = waiting.remove();
            opened.add(entry);
            startOpening(entry);
        }
        long allowance = downloads.dataBytes / Math.max(1, downloads.readers.get());
        for (Entry entry : opened) {
            // Later copies wait for one that is not open, or they would take its memory.
            if (entry.copy == null || !fetchAll(entry, entry.copy, allowance)) {
                return;
            }
        }
    }

    private void startOpening(Entry entry) {
        entry.opening = downloads.openers.submit(() -> open(entry));
    }

    private boolean fetchAll(Entry entry, OpenCopy copy, long allowance) {
        while (entry.fetchStep < copy.steps.size()) {
            OpenCopy.Step step = copy.steps.get(entry.fetchStep);
            long start = Math.max(step.start, entry.fetchOffset);
            boolean fits = heldBytes + step.end - start <= allowance && heldBlocks < 2 * MAX_OPEN;
            // A gate may hold a little at the cost of what is kept for later gates.
            boolean isEarly =
                    heldBlocks * copy.bytes.gridBytes() + heldBytes > downloads.memoryBytes / 32;
            Block block =
                    fits || heldBlocks == 0 ? copy.bytes.take(start, step.end, isEarly) : null;
            if (block == null) {
                return false;
            }
            entry.fetchOffset = Math.min(block.end, step.end);
            entry.fetchStep += entry.fetchOffset == step.end ? 1 : 0;
            entry.held.add(new Held(block, step, entry.fetchOffset - start));
            heldBytes += entry.fetchOffset - start;
            heldBlocks++;
        }
        return true;
    }

    private boolean open(Entry entry) throws IOException {
        OpenCopy copy =
                new OpenCopy(
                        downloads, result, entry.where, entry.start, entry.end, hosts, channels);
        synchronized (this) {
            if (isClosed) {
                copy.file.close();
            } else {
                entry.copy = copy;
                advance();
            }
        }
        return true;
    }

    /** Gives back what is not needed at {@code offset}. */
    private void giveBack(Entry entry, long offset, boolean wasRead) {
        while (!entry.held.isEmpty() && entry.held.element().step.neededUntil <= offset) {
            Held held = entry.held.remove();
            heldBytes -= held.bytes;
            heldBlocks--;
            downloads.blocks.giveBack(held.block, wasRead && held.step.end >= held.block.end);
        }
    }

    private void discard(Entry entry, boolean wasRead) {
        if (entry.opening != null) {
            entry.opening.cancel(true);
        }
        if (entry.copy != null) {
            // First, since the last to give a block back says whether it has been passed.
            entry.copy.bytes.close();
            entry.copy.file.close();
        }
        giveBack(entry, Long.MAX_VALUE, wasRead);
    }

    /** From any thread. The first copy is left to its reader, if {@code isBeingRead}. */
    public synchronized void close(boolean isBeingRead) {
        if (isClosed) {
            return;
        }
        isClosed = true;
        setReading(false);
        waiting.clear();
        while (opened.size() > (isBeingRead ? 1 : 0)) {
            discard(opened.removeLast(), false);
        }
        result.leave();
    }
}
