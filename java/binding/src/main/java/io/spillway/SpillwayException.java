package io.spillway;

import java.io.IOException;

/** A failure in the store. The message says what failed, and on which partition or file. */
public class SpillwayException extends IOException {
    private static final long serialVersionUID = 1L;

    SpillwayException(String message) {
        super(message);
    }

    /** The data was released by consumption before this reader asked for it. */
    public static final class NotFound extends SpillwayException {
        private static final long serialVersionUID = 1L;

        NotFound(String message) {
            super(message);
        }
    }

    /** The partition was released by the scheduler, or its writer failed. */
    public static final class Released extends SpillwayException {
        private static final long serialVersionUID = 1L;

        Released(String message) {
            super(message);
        }
    }

    /** Stored or transported bytes are missing, altered, or of an unknown format version. */
    public static final class Damaged extends SpillwayException {
        private static final long serialVersionUID = 1L;

        Damaged(String message) {
            super(message);
        }
    }

    /** The disk is full, or the store's quota is used up. */
    public static final class DiskFull extends SpillwayException {
        private static final long serialVersionUID = 1L;

        DiskFull(String message) {
            super(message);
        }
    }
}
