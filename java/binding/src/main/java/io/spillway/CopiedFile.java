package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/**
 * The copy of a {@link GrowingFile}, opened for one range of subpartitions. It is public for the
 * Flink plugin alone, and may change in any release.
 */
public final class CopiedFile implements AutoCloseable {
    final FinishedFile file;
    final long subpartitions;
    private final long[] ranges;

    /**
     * Reads the copy's directory.
     *
     * @param name what errors call it
     * @param source its bytes, as they were sent
     * @param id the one that its partition was made with
     * @param sortedSpans the start and the end of each
     * @param start the first subpartition
     * @param end the subpartition after the last
     * @throws SpillwayException if it is another partition's, damaged, or cannot be read
     */
    public CopiedFile(
            String name, ByteSource source, long id, long[] sortedSpans, int start, int end)
            throws SpillwayException {
        NativeLibrary.ensureLoaded();
        FinishedFile.Fetcher fetcher = new FinishedFile.Fetcher(name, source);
        subpartitions = StreamSender.packRange(start, end);
        long[] words =
                Native.copyOpen(
                        name.getBytes(UTF_8),
                        fetcher,
                        fetcher.size(),
                        id,
                        sortedSpans,
                        subpartitions);
        file = new FinishedFile(words[words.length - 1], fetcher);
        ranges = Arrays.copyOf(words, words.length - 1);
    }

    /**
     * Tells which bytes of the copy will be read. Ranges that lie near each other are joined.
     *
     * @return the start and the end of each, in order
     */
    public long[] ranges() {
        return ranges.clone();
    }

    @Override
    public void close() {
        file.close();
    }
}
