package io.spillway.flink.remote;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.core.fs.FSDataOutputStream;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.executiongraph.ResultPartitionBytes;

/**
 * What job recovery needs to know of a copy whose TaskManager cannot tell it. It is written last.
 */
@Internal
public final class Summary {
    private static final String NAME = "summary";
    private static final int VERSION = 1;

    private Summary() {}

    public static void write(FileSystem files, RemoteFolder copy, ResultPartitionBytes sizes)
            throws IOException {
        CRC32C check = new CRC32C();
        FSDataOutputStream file =
                files.create(new Path(copy.path(), NAME), FileSystem.WriteMode.OVERWRITE);
        try (var out =
                new DataOutputStream(
                        new CheckedOutputStream(new BufferedOutputStream(file), check))) {
            out.writeInt(VERSION);
            out.writeInt(sizes.getSubpartitionBytes().length);
            for (long bytes : sizes.getSubpartitionBytes()) {
                out.writeLong(bytes);
            }
            out.writeLong(check.getValue());
        }
    }

    public static boolean exists(FileSystem files, RemoteFolder copy) throws IOException {
        return files.exists(new Path(copy.path(), NAME));
    }

    public static ResultPartitionBytes read(FileSystem files, RemoteFolder copy)
            throws IOException {
        Path path = new Path(copy.path(), NAME);
        if (!exists(files, copy)) {
            throw new RemoteFolder.Unrepeatable("it was never finished");
        }
        CRC32C check = new CRC32C();
        try (var in =
                new DataInputStream(
                        new CheckedInputStream(new BufferedInputStream(files.open(path)), check))) {
            int version = in.readInt();
            if (version != VERSION) {
                throw new RemoteFolder.Unrepeatable(
                        "its summary has the unknown version " + version);
            }
            // Grown as it is read, since the count is not checked yet.
            var sizes = LongStream.builder();
            for (int left = in.readInt(); left > 0; left--) {
                sizes.add(in.readLong());
            }
            if (check.getValue() != in.readLong()) {
                throw new RemoteFolder.Unrepeatable("its summary is damaged");
            }
            return new ResultPartitionBytes(sizes.build().toArray());
        }
    }
}
