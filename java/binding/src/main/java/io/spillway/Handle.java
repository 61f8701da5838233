package io.spillway;

import java.lang.ref.Cleaner;
import java.util.function.LongConsumer;

/**
 * A native handle that is closed once: by its owner, or after that has been collected. Owners put a
 * reachability fence behind each use, so that the Cleaner cannot close it under a running call.
 */
final class Handle {
    private static final Cleaner CLEANER =
            Cleaner.create(task -> Store.newDaemon("spillway-cleaner", task));

    final long value;
    private final Cleaner.Cleanable cleanable;

    /** {@code closer} must not refer to {@code owner}. */
    Handle(Object owner, long value, LongConsumer closer) {
        this.value = value;
        this.cleanable = CLEANER.register(owner, () -> closer.accept(value));
    }

    void close() {
        cleanable.clean();
    }
}
