package io.spillway.it.spi;

/** The ways in which bytes get from a file to a gate. */
enum Route {
    LOCAL_PREAD(false, "pread"),
    LOCAL_MMAP(false, "mmap"),
    REMOTE_PREAD(true, "pread"),
    REMOTE_MMAP(true, "mmap");

    final boolean isRemote;
    final String readMode;

    Route(boolean isRemote, String readMode) {
        this.isRemote = isRemote;
        this.readMode = readMode;
    }
}
