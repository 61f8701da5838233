package io.spillway.testkit.jobs;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Follows a number of bytes over time. */
public final class Sampler {
    public record Sample(double seconds, long bytes) {}

    private Sampler() {}

    /** Samples until some work has ended, and once more then. Throws if that work fails. */
    public static List<Sample> during(Future<?> work, long periodMillis, Callable<Long> bytes)
            throws Exception {
        long start = System.nanoTime();
        List<Sample> samples = new ArrayList<>();
        boolean ended;
        do {
            ended = endsWithin(work, periodMillis);
            samples.add(new Sample((System.nanoTime() - start) / 1e9, bytes.call()));
        } while (!ended);
        return samples;
    }

    public static long peak(List<Sample> samples) {
        return samples.stream().mapToLong(Sample::bytes).max().orElseThrow();
    }

    private static boolean endsWithin(Future<?> work, long millis)
            throws ExecutionException, InterruptedException {
        try {
            work.get(millis, TimeUnit.MILLISECONDS);
            return true;
        } catch (TimeoutException stillRunning) {
            return false;
        }
    }
}
