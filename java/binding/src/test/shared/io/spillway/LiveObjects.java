package io.spillway;

import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.stream.LongStream;
import javax.management.JMException;
import javax.management.ObjectName;

/** Counts open handles, and the references by which the library holds Java's callbacks. */
public final class LiveObjects {
    public static final List<Long> NONE = List.of(0L, 0L);

    private final long handles = Handle.openCount();
    private final long references =
            LongStream.generate(LiveObjects::weakJniReferences).limit(3).min().orElseThrow();

    /** How many more handles, and references, there are than when this was made. */
    public List<Long> added() {
        return List.of(
                Math.max(0, Handle.openCount() - handles),
                Math.max(0, weakJniReferences() - references));
    }

    /** The JVM's thread dump ends with this count. Its compiler holds a few too, for a moment. */
    private static long weakJniReferences() {
        try {
            Object dump =
                    ManagementFactory.getPlatformMBeanServer()
                            .invoke(
                                    new ObjectName("com.sun.management:type=DiagnosticCommand"),
                                    "threadPrint",
                                    new Object[] {null},
                                    new String[] {String[].class.getName()});
            String text = dump.toString();
            return Long.parseLong(text.substring(text.lastIndexOf("weak refs:") + 10).trim());
        } catch (JMException failure) {
            throw new IllegalStateException(failure);
        }
    }
}
