package io.spillway;

/** What {@link View#readFrames} will deliver next. */
public final class Next {
    private final Content content;
    private final long bytes;

    Next(Content content, long bytes) {
        this.content = content;
        this.bytes = bytes;
    }

    /**
     * Returns its kind. An event that is announced can be read without the disk.
     *
     * @return anything but {@link Content#RECORD}
     */
    public Content content() {
        return content;
    }

    /**
     * Returns its size.
     *
     * @return the event's length, or at least how many bytes of frames come before anything else
     */
    public long bytes() {
        return bytes;
    }
}
