package io.spillway.bench.spi;

import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * How far this process's resident size has grown, by the kernel's count. The heap is fixed and
 * touched at start-up, so growth is direct buffers, native memory and mapped files. Linux only.
 */
public final class ResidentMemory {
    private static final int CLEANER_PAUSE_MILLIS = 20;

    private final long baselineBytes;

    /** Gives back what earlier runs left, which this one could otherwise use unseen. */
    public ResidentMemory() throws IOException, InterruptedException {
        System.gc();
        long before;
        do {
            before = directBytes();
            Thread.sleep(CLEANER_PAUSE_MILLIS);
        } while (directBytes() != before);
        trimNativeHeap();
        Files.writeString(Path.of("/proc/self/clear_refs"), "5"); // Resets the peak.
        baselineBytes = status("VmRSS:");
    }

    public long peakGrowthBytes() throws IOException {
        return status("VmHWM:") - baselineBytes;
    }

    private static long directBytes() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .mapToLong(BufferPoolMXBean::getMemoryUsed)
                .sum();
    }

    private static void trimNativeHeap() throws IOException {
        try {
            ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
            ManagementFactory.getPlatformMBeanServer()
                    .invoke(commands, "systemTrimNativeHeap", null, null);
        } catch (JMException e) {
            throw new IOException("Measuring memory needs a current JDK, 17.0.9 or later", e);
        }
    }

    private static long status(String key) throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith(key)) {
                return 1024 * Long.parseLong(line.replaceAll("\\D", ""));
            }
        }
        throw new IOException("/proc/self/status has no " + key);
    }
}
