package io.spillway;

/** How a store trades CPU time against bytes. Any reader decodes all of them. */
public enum Codec {
    /** The quickest encoding that is smaller than plain LZ4, chosen from the data. */
    AUTO(0),
    /** Removes zero bytes where there are many, and does no more. */
    FAST(1),
    /** zstd, after a filter where that helps. */
    SMALL(2),
    /** Stores the bytes as they are, still with checksums. */
    NONE(3);

    final int number;

    Codec(int number) {
        this.number = number;
    }
}
