package io.spillway.bench.exchange;

import io.spillway.bench.spi.Disk;
import io.spillway.bench.spi.Measurement;

/**
 * The figures of one exchange on one shuffle.
 *
 * @param releaseSeconds from the scheduler's release until the last file is gone
 */
record Run(Measurement figures, double releaseSeconds) {
    static final int LIMITED_REQUESTS_PER_SECOND = 200;
    static final int LIMITED_BYTES_PER_SECOND = 200_000_000;

    double seconds() {
        return figures.wallSeconds();
    }

    /**
     * A model, for a cold run: reading takes as long as it did, or as long as either limit of a
     * slow volume allows for the requests that reached the real disk.
     */
    double secondsOnLimitedDisk() {
        Disk.Reads reads = figures.diskReads();
        double diskSeconds =
                Math.max(
                        (double) reads.count() / LIMITED_REQUESTS_PER_SECOND,
                        (double) reads.bytes() / LIMITED_BYTES_PER_SECOND);
        return figures.write().wallSeconds() + Math.max(figures.read().wallSeconds(), diskSeconds);
    }
}
