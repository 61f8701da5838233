package io.spillway.flink.consume;

import java.io.IOException;

/**
 * A step that may wait for a connection or for network buffers. A poll must not take it: a union of
 * gates polls under a lock that Netty's threads need.
 */
interface SlowWork {
    void run() throws IOException, InterruptedException;
}
