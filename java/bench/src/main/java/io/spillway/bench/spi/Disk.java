package io.spillway.bench.spi;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The block device under a directory, and its page cache. Linux only. */
public final class Disk {
    /** Requests that reached the device, from any process. */
    public record Reads(long count, long bytes) {
        public Reads since(Reads earlier) {
            return new Reads(count - earlier.count, bytes - earlier.bytes);
        }
    }

    private static final int SECTOR_BYTES = 512;

    private final Path statistics;

    public Disk(Path directory) throws IOException {
        long device = (Long) Files.getAttribute(directory, "unix:dev");
        long major = (device >>> 8) & 0xfff;
        long minor = (device & 0xff) | ((device >>> 12) & 0xfff00);
        statistics = Path.of("/sys/dev/block/" + major + ":" + minor + "/stat");
    }

    /** The totals so far; zero on a file system with no device of its own, such as an overlay. */
    public Reads reads() throws IOException {
        if (!Files.exists(statistics)) {
            return new Reads(0, 0);
        }
        String[] fields = Files.readString(statistics).trim().split(" +", -1);
        return new Reads(Long.parseLong(fields[0]), SECTOR_BYTES * Long.parseLong(fields[2]));
    }

    /** Puts the files' pages on the disk. */
    public static void sync(List<Path> files) throws IOException {
        for (Path file : files) {
            try (FileChannel channel = FileChannel.open(file)) {
                channel.force(true);
            }
        }
    }

    /** Drops these files, and no others, from the page cache. That needs no privilege. */
    public static void evict(List<Path> files) throws IOException, InterruptedException {
        sync(files);
        for (Path file : files) {
            // Java has no posix_fadvise, which GNU dd calls for `nocache`.
            ProcessBuilder dd =
                    new ProcessBuilder(
                            "dd", "if=" + file, "iflag=nocache", "count=0", "status=none");
            if (dd.inheritIO().start().waitFor() != 0) {
                throw new IOException("dd could not drop " + file + " from the page cache");
            }
        }
    }
}
