package io.spillway;

/** Whether a read may wait for the disk. */
public enum Wait {

    /** The calling thread reads the file, and never gets {@link Content#PENDING}. */
    FOR_DISK,
    /**
     * What is not in memory gives {@link Content#PENDING}. An I/O thread fetches it, and calls the
     * view's listener.
     */
    NEVER,
}
