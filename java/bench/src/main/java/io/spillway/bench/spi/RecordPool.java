package io.spillway.bench.spi;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.MathUtils;

/** All the records of a run, serialized beforehand, each behind its length. None is sent twice. */
public final class RecordPool {
    private final DataKind kind;
    private final byte[] bytes;
    private final int[] keyHashes;
    private final int usedBytes;

    /** Generates as many whole records as fit. */
    public RecordPool(DataKind kind, int capacityBytes) throws IOException {
        DataKind.Source source = kind.newSource();
        DataOutputSerializer record = new DataOutputSerializer(256);
        ByteBuffer pool = ByteBuffer.allocate(capacityBytes);
        IntStream.Builder hashes = IntStream.builder();
        long key = source.writeNext(record);
        while (Integer.BYTES + record.length() <= pool.remaining()) {
            pool.putInt(record.length()).put(record.getSharedBuffer(), 0, record.length());
            hashes.add(hashOf(key));
            record.clear();
            key = source.writeNext(record);
        }
        this.kind = kind;
        this.bytes = pool.array();
        this.keyHashes = hashes.build().toArray();
        this.usedBytes = pool.position();
    }

    /** A record's subpartition is the remainder of this. */
    static int hashOf(long key) {
        return MathUtils.murmurHash(Long.hashCode(key));
    }

    DataKind kind() {
        return kind;
    }

    public int records() {
        return keyHashes.length;
    }

    /** A new heap buffer over all the records. */
    public ByteBuffer buffer() {
        return ByteBuffer.wrap(bytes, 0, usedBytes);
    }

    public int subpartitionOf(int record, int subpartitions) {
        return keyHashes[record] % subpartitions;
    }

    void dump(Path file) throws IOException {
        try (OutputStream output = Files.newOutputStream(file)) {
            output.write(bytes, 0, usedBytes);
        }
    }
}
