package io.spillway.flink.fetch;

import io.spillway.CopiedFile;
import io.spillway.flink.remote.CopiedDescriptor;
import io.spillway.flink.remote.Parts;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** One channel's copy, with its directory read, and the requests for its bytes planned. */
final class OpenCopy {
    /** What takes as long to transfer as a request takes to begin, roughly. */
    private static final long REQUEST_WORTH_BYTES = 512 << 10;

    /** Longer ranges are cut, so that several connections fetch them. */
    private static final long MAX_STEP_BYTES = 4 << 20;

    private static final long GRID_UNIT_BYTES = 16 << 10;

    /** Bytes that are fetched and read together. */
    static final class Step {
        final long start;
        final long end;

        /** It is needed until a read starts here or later. */
        final long neededUntil;

        Step(long start, long end, long neededUntil) {
            this.start = start;
            this.end = end;
            this.neededUntil = neededUntil;
        }
    }

    final CopyBytes bytes;
    final CopiedFile file;
    final List<Step> steps = new ArrayList<>();

    /**
     * @param hosts how many TaskManagers have produced the gate's inputs
     * @param channels how many those are. Any may yet turn to its copy.
     */
    OpenCopy(
            Downloads downloads,
            Downloads.Result result,
            CopiedDescriptor where,
            int start,
            int end,
            int hosts,
            int channels)
            throws IOException {
        SharedCopy copy = result.copyOf(where);
        Parts parts = Downloads.await(copy.listing);
        bytes = new CopyBytes(copy, parts, downloads);
        // This TaskManager will run about its share of the consumers. So what a neighbour's bytes
        // cost to fetch is wasted that many times for each request that they save.
        long[] spans = parts.sortedSpans();
        int shares = Math.max(1, spans.length / 2);
        long shareBytes = parts.size() / shares * (end - start) / where.subpartitions();
        boolean isShared =
                end - start < where.subpartitions() && shareBytes * hosts <= REQUEST_WORTH_BYTES;
        long roomBytes = downloads.dataBytes / channels;
        boolean fitsMemory = parts.size() <= Math.min(roomBytes, MAX_STEP_BYTES);
        if (fitsMemory && (isShared || shareBytes * 2 > parts.size() - REQUEST_WORTH_BYTES)) {
            bytes.gridBytes = Math.max(1, parts.size());
        } else if (isShared && parts.size() <= Parts.MAX_BYTES) {
            downloads.blocks.keepOnDisk(copy, parts);
        }
        try (bytes) {
            file =
                    new CopiedFile(
                            where.folder().toString(), bytes, where.fileId(), spans, start, end);
        }
        long[] ranges = file.ranges();
        if (isShared && !fitsMemory && ranges.length > 0) {
            long eachBytes = Math.min(roomBytes / (ranges.length / 2), MAX_STEP_BYTES);
            long gridBytes = eachBytes / GRID_UNIT_BYTES * GRID_UNIT_BYTES;
            bytes.gridBytes = gridBytes >= 2 * shareBytes ? Math.max(1, gridBytes) : 1;
        }
        long stepBytes =
                Math.max(GRID_UNIT_BYTES, Math.min(MAX_STEP_BYTES, downloads.memoryBytes / 16));
        for (int range = 0; range < ranges.length; range += 2) {
            plan(ranges[range], ranges[range + 1], stepBytes, end - start > 1);
        }
    }

    private void plan(long start, long end, long stepBytes, boolean isWide) {
        for (long from = start; from < end; ) {
            long rest = Math.min(end, bytes.parts.at(from).end) - from;
            long to = from + rest / ((rest + stepBytes - 1) / stepBytes);
            // Several subpartitions are read region by region, and so in several passes.
            long lastPassEnds = isWide ? bytes.parts.endOfSortedSpanAt(from) : 0;
            steps.add(new Step(from, to, Math.max(to, lastPassEnds)));
            from = to;
        }
    }
}
