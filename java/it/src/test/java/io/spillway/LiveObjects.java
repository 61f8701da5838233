package io.spillway;

/** Opens the binding's own leak counters to the tests of the plugin. */
public record LiveObjects(long handles, long references) {
    public static LiveObjects count() {
        NativeLibrary.ensureLoaded();
        long[] counts = Native.liveObjects();
        return new LiveObjects(counts[0], counts[1]);
    }
}
