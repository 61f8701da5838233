package io.spillway;

/** How a store trades CPU time against bytes. Any reader decodes all of them. */
public enum Codec {
    /** Columns where the records have them, and LZ4 for the rest. */
    AUTO(0),
    /** Columns where the records have them, and no compressor. */
    FAST(1),
    /** Columns where the records have them, and zstd for the rest. */
    SMALL(2),
    /** Stores the bytes as they are, still with checksums. */
    NONE(3);

    final int number;

    Codec(int number) {
        this.number = number;
    }
}
