package io.spillway;

/** What {@link View#readRecord} found. */
public final class Item {
    private final Content content;
    private final int target;
    private final byte[] bytes;

    Item(Content content, int target, byte[] bytes) {
        this.content = content;
        this.target = target;
        this.bytes = bytes;
    }

    /**
     * Returns its kind.
     *
     * @return anything but {@link Content#FRAMES}
     */
    public Content content() {
        return content;
    }

    /**
     * Returns whom it was written for.
     *
     * @return a subpartition, or {@link Writer#BROADCAST}
     */
    public int target() {
        return target;
    }

    /**
     * Returns the record or the event.
     *
     * @return an array that belongs to the caller; empty for the other kinds
     */
    public byte[] bytes() {
        return bytes;
    }
}
