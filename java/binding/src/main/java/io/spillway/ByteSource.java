package io.spillway;

import java.io.IOException;

/**
 * The bytes of a partition's file, wherever they are kept. Views call it on the threads that read
 * them, and so several at once. Spillway never closes it.
 */
public interface ByteSource {
    /**
     * Tells the length of the file. It is asked once.
     *
     * @return the length in bytes
     * @throws IOException if that cannot be found out
     */
    long size() throws IOException;

    /**
     * Fills all of the buffer with bytes that lie within the size.
     *
     * @param offset where in the file they start
     * @param buffer which is the caller's again after the call
     * @throws IOException if they cannot be had
     */
    void readFully(long offset, byte[] buffer) throws IOException;
}
