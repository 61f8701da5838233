package io.spillway.flink.remote;

import java.io.FileNotFoundException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.flink.util.ExceptionUtils;

/**
 * Reports a missing object as such. Presto's client asks the store only at the first read, and then
 * gives "no such key" as a failure like any other, which would pass for an outage.
 */
final class ObjectStream extends FilterInputStream {
    ObjectStream(InputStream in) {
        super(in);
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return readNBytes(one, 0, 1) == 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        try {
            return in.read(bytes, offset, length);
        } catch (IOException | RuntimeException failure) {
            // The client's own classes are in its plugin, and so only S3's error code can tell.
            if (ExceptionUtils.findThrowable(
                            failure, cause -> cause.toString().contains("NoSuchKey"))
                    .isPresent()) {
                throw (IOException) new FileNotFoundException("no such key").initCause(failure);
            }
            throw failure;
        }
    }
}
