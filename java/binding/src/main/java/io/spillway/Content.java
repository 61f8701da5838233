package io.spillway;

/** What a read of a {@link View} found. */
public enum Content {
    // The library knows these by their order.

    /** Whole frames, for a {@link Decoder}. */
    FRAMES,
    /** One record. */
    RECORD,
    /** One event, as it was written. */
    EVENT,
    /** Nothing yet. The view's listener is called when there is more. */
    PENDING,
    /** Nothing: all has been read. */
    END,
}
