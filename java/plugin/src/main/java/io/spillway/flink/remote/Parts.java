package io.spillway.flink.remote;

import static java.util.Comparator.comparingLong;

import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/**
 * The objects that a copy is cut into, each named by its offset. Some file systems gather an object
 * on the local disk, and send it in one request, so none is large.
 */
@Internal
public final class Parts {
    public static final int MAX_BYTES = 16 << 20;
    public static final long NOT_SORTED = -1;

    private static final Pattern NAME =
            Pattern.compile("part-(\\d{1,18})(?:-sorted-from-(\\d{1,18}))?");
    private static final int CHUNK_BYTES = 64 << 10;

    /** One object. */
    public static final class Part {
        public final long start;
        public final long end;

        /** Where its span starts, or {@link #NOT_SORTED}. */
        private final long sortedFrom;

        public Part(long start, long end, long sortedFrom) {
            this.start = start;
            this.end = end;
            this.sortedFrom = sortedFrom;
        }

        public Path pathIn(RemoteFolder copy) {
            String order = sortedFrom == NOT_SORTED ? "" : "-sorted-from-" + sortedFrom;
            return new Path(copy.path(), "part-" + start + order);
        }
    }

    /** Takes the bytes of a read in order, and each once. */
    public interface Sink {
        void accept(byte[] buffer, int length) throws IOException;
    }

    private final RemoteFolder copy;
    private final Runnable onRetry;
    private final NavigableMap<Long, Part> parts = new TreeMap<>();

    /** The end of each by its start. */
    private final NavigableMap<Long, Long> sortedSpans = new TreeMap<>();

    private final long size;

    /** Lists them. If the last is missing or cut short, the file's footer is not found. */
    public Parts(RemoteFolder copy, Runnable onRetry) throws IOException {
        this.copy = copy;
        this.onRetry = onRetry;
        long end = 0;
        for (Part part : copy.call("list", onRetry, files -> list(files, copy))) {
            if (part.start != end) {
                throw new IOException(
                        "the parts of "
                                + copy
                                + " do not meet: one ends at "
                                + end
                                + ", and the next starts at "
                                + part.start);
            }
            end = part.end;
            parts.put(part.start, part);
            if (part.sortedFrom != NOT_SORTED) {
                sortedSpans.put(part.sortedFrom, end);
            }
        }
        size = end;
    }

    private static List<Part> list(FileSystem files, RemoteFolder copy) throws IOException {
        List<Part> found = new ArrayList<>();
        try {
            for (FileStatus file :
                    Objects.requireNonNullElse(files.listStatus(copy.path()), new FileStatus[0])) {
                Matcher name = NAME.matcher(file.getPath().getName());
                if (name.matches()) {
                    long start = Long.parseLong(name.group(1));
                    long from = name.group(2) == null ? NOT_SORTED : Long.parseLong(name.group(2));
                    found.add(new Part(start, start + file.getLen(), from));
                }
            }
        } catch (FileNotFoundException missing) {
            found.clear();
        }
        if (found.isEmpty()) {
            throw new RemoteFolder.Unrepeatable("there is no copy");
        }
        found.sort(comparingLong(part -> part.start));
        return found;
    }

    public long size() {
        return size;
    }

    /** The one that holds an offset within the size. */
    public Part at(long offset) {
        return Objects.requireNonNull(parts.floorEntry(offset)).getValue();
    }

    /** The start and the end of each. */
    public long[] sortedSpans() {
        return sortedSpans.entrySet().stream()
                .flatMapToLong(span -> LongStream.of(span.getKey(), span.getValue()))
                .toArray();
    }

    /** Where the sorted span around an offset ends, or 0 if there is none. */
    public long endOfSortedSpanAt(long offset) {
        Map.Entry<Long, Long> span = sortedSpans.floorEntry(offset);
        return span != null && offset < span.getValue() ? span.getValue() : 0;
    }

    /** Reads within one part. A request that breaks off is repeated from where it did. */
    public void read(long start, long end, Sink sink) throws IOException {
        Part part = at(start);
        Path path = part.pathIn(copy);
        byte[] chunk = new byte[(int) Math.min(end - start, CHUNK_BYTES)];
        long[] next = {start};
        copy.call(
                "read",
                onRetry,
                files -> {
                    try (FSDataInputStream in = files.open(path)) {
                        if (next[0] > part.start) {
                            in.seek(next[0] - part.start);
                        }
                        while (next[0] < end) {
                            int wanted = (int) Math.min(chunk.length, end - next[0]);
                            if (in.readNBytes(chunk, 0, wanted) < wanted) {
                                throw new EOFException(path.getName() + " is cut short");
                            }
                            sink.accept(chunk, wanted);
                            next[0] += wanted;
                        }
                        return true;
                    } catch (FileNotFoundException missing) {
                        throw new RemoteFolder.Unrepeatable(path.getName() + " is missing");
                    }
                });
    }
}
