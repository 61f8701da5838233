package io.spillway;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import javax.management.JMException;
import javax.management.ObjectName;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Races in a JVM that does nothing else, after which the process holds what it held before. */
@EnabledOnOs(OS.LINUX)
class StressTest {
    private static final int WARM_UP_RACES = 4;

    /** The JVM allocates too, mostly for compiled code. */
    private static final long RESIDENT_SLACK_KIB = 8 << 10;

    @TempDir Path folder;

    @Test
    void racingCallsLeaveNothingBehind() throws Exception {
        race(40_000);
    }

    @Test
    @Tag("soak")
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void aMillionRacingCallsLeaveNothingBehind() throws Exception {
        race(1_000_000);
    }

    private void race(int operations) throws Exception {
        long seed = Long.getLong("seed", System.nanoTime());
        // A heap that is resident from the start leaves any growth to native memory.
        Jvm jvm = new Jvm("-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch");
        System.out.println("Racing with -Dseed=" + seed);
        String output =
                jvm.timeoutMinutes(2 + operations / 50_000)
                        .run(StressTest.class, folder, seed, operations / Race.OPERATIONS)
                        .ofSuccess();
        System.out.print(output);
        assertThat(output)
                .contains("CONSUMED", "INCREMENTAL", "Released", "NotFound", "woken", "ended");
    }

    /** Takes a folder, a seed and a count of races. */
    public static void main(String[] arguments) throws Exception {
        Path folder = Path.of(arguments[0]);
        SplittableRandom seeds = new SplittableRandom(Long.parseLong(arguments[1]));
        LiveObjects atStart = new LiveObjects();
        Map<String, Object> idle = holdings(folder);
        residentKib();
        Race.run(folder, seeds, WARM_UP_RACES);
        Fixtures.await("holdings after warming up", () -> holdings(folder), idle);
        long startKib = residentKib();

        Race.run(folder, seeds, Integer.parseInt(arguments[2]));

        Fixtures.await("holdings", () -> holdings(folder), idle);
        Fixtures.await("handles and references", atStart::added, LiveObjects.NONE);
        long growthKib = residentKib() - startKib;
        System.out.println(new TreeMap<>(Race.OUTCOMES) + ", grew by " + growthKib + " KiB");
        assertThat(growthKib).isLessThan(RESIDENT_SLACK_KIB);
    }

    private static Map<String, Object> holdings(Path folder) throws IOException {
        String name = folder.getFileName().toString();
        long descriptors = 0;
        for (File descriptor : new File("/proc/self/fd").listFiles()) {
            try {
                String file = Files.readSymbolicLink(descriptor.toPath()).toString();
                descriptors += file.contains(name) ? 1 : 0;
            } catch (IOException closedMeanwhile) {
                // The listing's own descriptor is always among them.
            }
        }
        List<String> mappings = Files.readAllLines(Path.of("/proc/self/maps"));
        return Map.of(
                "descriptors", descriptors,
                "mappings", mappings.stream().filter(line -> line.contains(name)).count(),
                "files", List.of(folder.toFile().list()),
                "threads",
                        Thread.getAllStackTraces().keySet().stream()
                                .filter(thread -> thread.getName().matches("spillway-(io|jan).*"))
                                .count());
    }

    private static long residentKib() throws Exception {
        System.gc();
        // Direct buffers are freed by a thread of the JVM's.
        Thread.sleep(100);
        trimNativeHeap();
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("RssAnon:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    /** Makes malloc return what is free, which would otherwise count as growth. */
    private static void trimNativeHeap() throws JMException {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        ManagementFactory.getPlatformMBeanServer()
                .invoke(commands, "systemTrimNativeHeap", null, null);
    }
}
