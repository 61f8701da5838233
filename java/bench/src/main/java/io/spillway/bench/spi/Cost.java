package io.spillway.bench.spi;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;

/** What the whole process spent on some work, its collector's and Netty's threads included. */
public record Cost(double wallSeconds, double cpuSeconds, long heapBytes) {
    @FunctionalInterface
    public interface Work {
        void run() throws Exception;
    }

    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    private static final ThreadMXBean THREADS =
            ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

    /** A thread takes its count of allocations with it when it ends, so the work must end none. */
    public static Cost of(Work work) throws Exception {
        long heapBefore = allocatedBytes();
        double cpuBefore = processCpuSeconds();
        long start = System.nanoTime();
        work.run();
        return new Cost(
                (System.nanoTime() - start) / 1e9,
                processCpuSeconds() - cpuBefore,
                allocatedBytes() - heapBefore);
    }

    public static double processCpuSeconds() {
        return SYSTEM.getProcessCpuTime() / 1e9;
    }

    private static long allocatedBytes() {
        return Arrays.stream(THREADS.getThreadAllocatedBytes(THREADS.getAllThreadIds())).sum();
    }
}
