package io.spillway.flink.observe;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.annotation.Internal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs what each of many tasks or jobs would say. */
@Internal
public final class Warnings {
    private static final Logger LOG = LoggerFactory.getLogger("io.spillway");
    private static final int REMEMBERED = 1000;

    private final Set<String> said = new LinkedHashSet<>();
    private final Consumer<String> log;

    public Warnings() {
        this(LOG::warn);
    }

    public Warnings(Consumer<String> log) {
        this.log = log;
    }

    public void once(String message) {
        if (isNew(message)) {
            log.accept(message);
        }
    }

    private synchronized boolean isNew(String message) {
        boolean isNew = said.add(message);
        if (said.size() > REMEMBERED) {
            said.remove(said.iterator().next());
        }
        return isNew;
    }
}
