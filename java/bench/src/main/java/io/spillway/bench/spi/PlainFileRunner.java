package io.spillway.bench.spi;

import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;

/** The limit for any shuffle: one thread writes a file in order, and reads it back in order. */
final class PlainFileRunner {
    private static final int BLOCK_BYTES = 256 * 1024;

    private final ByteBuffer written = ByteBuffer.allocateDirect(BLOCK_BYTES);
    private final ByteBuffer received = ByteBuffer.allocateDirect(BLOCK_BYTES);
    private final Path directory;
    private final Disk disk;

    PlainFileRunner(Path directory) throws IOException {
        this.directory = directory;
        this.disk = new Disk(directory);
        byte[] noise = new byte[BLOCK_BYTES];
        new SplittableRandom(1).nextBytes(noise);
        written.put(noise);
    }

    Measurement run(long bytes, Cell.Cache cache) throws Exception {
        Path file = Files.createTempFile(directory, "plain-", ".bin");
        try {
            Cost write = Cost.of(() -> write(file, bytes));
            if (cache == Cell.Cache.COLD) {
                Disk.evict(List.of(file));
            }
            Disk.Reads readsBefore = disk.reads();
            Cost read = Cost.of(() -> readAndCheck(file, bytes));
            return new Measurement(
                    write,
                    read,
                    Files.size(file),
                    written.capacity() + received.capacity(),
                    disk.reads().since(readsBefore));
        } finally {
            Files.delete(file);
        }
    }

    private void write(Path file, long bytes) throws IOException {
        try (FileChannel channel = FileChannel.open(file, WRITE)) {
            for (long offset = 0; offset < bytes; offset += BLOCK_BYTES) {
                ByteBuffer block = blockAt(offset, bytes);
                while (block.hasRemaining()) {
                    channel.write(block);
                }
            }
        }
    }

    private void readAndCheck(Path file, long bytes) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            for (long offset = 0; offset < bytes; offset += BLOCK_BYTES) {
                ByteBuffer expected = blockAt(offset, bytes);
                received.clear().limit(expected.limit());
                while (received.hasRemaining()) {
                    if (channel.read(received) < 0) {
                        throw new IOException(file + " ends early");
                    }
                }
                if (!received.flip().equals(expected)) {
                    throw new IOException(file + " differs in the block at " + offset);
                }
            }
        }
    }

    private ByteBuffer blockAt(long offset, long fileBytes) {
        int length = (int) Math.min(BLOCK_BYTES, fileBytes - offset);
        return written.clear().putLong(0, offset).limit(length);
    }
}
