package io.spillway;

/** How views get bytes out of a file. No buffer that they fill ever points into it. */
public enum ReadMode {
    /** Positioned reads. */
    PREAD(0),
    /**
     * Copies from a short-lived mapping. A file that is cut short during that copy crashes the
     * process. Before Linux 5.14, and on other systems, this falls back to {@link #PREAD}.
     */
    MMAP(1);

    final int number;

    ReadMode(int number) {
        this.number = number;
    }
}
