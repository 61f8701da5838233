package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.NoSuchFileException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One thread's calls from the library to an {@link ObjectStore}. No exception leaves it. */
final class Requests {
    // The steps, as src/ffi/jni/objects.rs numbers them.
    private static final int PUT = 0;
    private static final int GET = 1;
    private static final int LIST = 2;
    private static final int DELETE = 3;
    private static final int WRITE = 4;
    private static final int READ = 5;

    private static final int MISSING = -1;
    private static final int CUT_SHORT = -2;
    private static final int FAILED = -3;

    /** What a stream reads to, and writes from. */
    final byte[] chunk = new byte[64 << 10];

    private final ObjectStore store;
    private String run = "";
    private boolean isWriting;
    private @Nullable Closeable stream;
    private String text = "";

    Requests(ObjectStore store) {
        this.store = store;
    }

    /** Returns a count of bytes, or a negative number for a failure. A place starts a request. */
    int perform(int step, long number, byte @Nullable [] place) {
        try {
            if (place == null) {
                return goOn(step, (int) number);
            }
            String[] runAndPath = new String(place, UTF_8).split("\0", 2);
            run = runAndPath[0];
            isWriting = step == PUT;
            start(step, runAndPath[1], number);
            return 0;
        } catch (Throwable failure) {
            // Anything at all, since a client that lacks a class or heap must not end the thread.
            text = store.explain(run, failure, isWriting);
            if (failure instanceof FileNotFoundException
                    || failure instanceof NoSuchFileException) {
                return MISSING;
            }
            return failure instanceof EOFException ? CUT_SHORT : FAILED;
        } finally {
            // A client may leave the flag set, which would fail every later request.
            Thread.interrupted();
        }
    }

    private void start(int step, String path, long offset) throws IOException {
        if (step == PUT) {
            stream = store.put(run, path);
        } else if (step == GET) {
            stream = store.get(run, path, offset);
        } else if (step == LIST) {
            StringBuilder all = new StringBuilder();
            store.list(run, path).forEach((name, bytes) -> all.append(bytes + " " + name + "\0"));
            text = all.toString();
        } else if (step == DELETE) {
            store.delete(run, path);
        }
    }

    private int goOn(int step, int count) throws IOException {
        Closeable open = Objects.requireNonNull(stream);
        if (step == READ) {
            return ((InputStream) open).readNBytes(chunk, 0, count);
        }
        if (step == WRITE) {
            ((OutputStream) open).write(chunk, 0, count);
        } else {
            stream = null;
            open.close();
        }
        return 0;
    }

    /** The last step's listing, or why it has failed. */
    byte[] takeText() {
        byte[] bytes = text.getBytes(UTF_8);
        text = "";
        return bytes;
    }
}
