package io.spillway;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * A native handle that is closed once: by its owner, or after that has been collected. Owners put a
 * reachability fence behind each use, so that the Cleaner cannot close it under a running call.
 */
final class Handle {
    private static final Cleaner CLEANER =
            Cleaner.create(task -> Store.newDaemon("spillway-cleaner", task));

    private static final AtomicLong OPEN = new AtomicLong();

    final long value;
    private final Closer closer;
    private final Cleaner.Cleanable cleanable;

    private static final class Closer implements Runnable {
        private final AtomicBoolean isClosed = new AtomicBoolean();
        private final long value;
        private final LongConsumer close;

        Closer(long value, LongConsumer close) {
            this.value = value;
            this.close = close;
        }

        @Override
        public void run() {
            if (isClosed.getAndSet(true)) {
                return;
            }
            try {
                close.accept(value);
                OPEN.decrementAndGet();
            } catch (IllegalStateException refused) {
                // It came from inside one of the object's own calls, so a later close must work.
                isClosed.set(false);
                throw refused;
            }
        }
    }

    /** {@code close} must not refer to {@code owner}. */
    Handle(Object owner, long value, LongConsumer close) {
        this.value = value;
        this.closer = new Closer(value, close);
        this.cleanable = CLEANER.register(owner, closer);
        OPEN.incrementAndGet();
    }

    static long openCount() {
        return OPEN.get();
    }

    void close() {
        closer.run();
        cleanable.clean();
    }
}
