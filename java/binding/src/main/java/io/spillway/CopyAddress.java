package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/**
 * Where a partition's copy is, and what opens it. It is public for the Flink plugin alone, and may
 * change in any release.
 */
public final class CopyAddress {
    final byte[] packed;

    /**
     * Names a copy.
     *
     * @param run the URI of its run's folder, which only the {@link ObjectStore} gets to see
     * @param runName what messages call that folder
     * @param folder the copy's own, inside the run's
     * @param id what tells the partition's file from every other
     * @param key the run's 32 bytes, or none for a copy that is not encrypted
     */
    public CopyAddress(String run, String runName, String folder, long id, byte[] key) {
        byte[] texts = String.join("\0", run, runName, folder).getBytes(UTF_8);
        packed = new byte[Long.BYTES + 1 + key.length + texts.length];
        ByteBuffer.wrap(packed).putLong(id).put((byte) key.length).put(key).put(texts);
    }
}
