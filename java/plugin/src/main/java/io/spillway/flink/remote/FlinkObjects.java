package io.spillway.flink.remote;

import io.spillway.ObjectStore;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;

/** Flink's file systems, as the four operations that the library needs. */
final class FlinkObjects implements ObjectStore {
    private final Staging staging;

    FlinkObjects(Staging staging) {
        this.staging = staging;
    }

    @Override
    public OutputStream put(String run, String path) throws IOException {
        staging.reserve();
        return new NeverEmpty(RemoteFolder.unchecked(run).child(path).put());
    }

    @Override
    public InputStream get(String run, String path, long offset) throws IOException {
        return RemoteFolder.unchecked(run).child(path).get(offset);
    }

    @Override
    public Map<String, Long> list(String run, String path) throws IOException {
        return RemoteFolder.unchecked(run).child(path).list();
    }

    @Override
    public void delete(String run, String path) throws IOException {
        RemoteFolder.unchecked(run).child(path).delete();
    }

    @Override
    public String explain(String run, Throwable failure, boolean wasWriting) {
        return (wasWriting ? staging.makeRoom() : "")
                + RemoteFolder.unchecked(run).explain(failure);
    }

    /**
     * No stream of Flink's can be aborted, so a put that fails before its first byte still makes an
     * object. The native S3 client takes an empty one for a missing folder, and never deletes it.
     */
    private static final class NeverEmpty extends FilterOutputStream {
        private boolean hasBytes;

        NeverEmpty(OutputStream out) {
            super(out);
        }

        @Override
        public void write(int value) throws IOException {
            out.write(value);
            hasBytes = true;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            out.write(bytes, offset, length);
            hasBytes |= length > 0;
        }

        @Override
        public void close() throws IOException {
            try (OutputStream closed = out) {
                if (!hasBytes) {
                    closed.write(0);
                }
            }
        }
    }
}
