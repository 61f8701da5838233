package io.spillway.demo;

import java.util.Locale;
import java.util.concurrent.Callable;

/** The demo's voice. */
final class Console {
    private Console() {}

    static void heading(String text) {
        System.out.printf("%n%s%n%n", text);
    }

    static void line(String text) {
        System.out.println(text.isEmpty() ? "" : "   " + text);
    }

    /** Says what is going on while it takes its time. */
    static <T> T step(String what, Callable<T> work) throws Exception {
        System.out.print("   " + what + " ... ");
        System.out.flush();
        T result = work.call();
        System.out.println("done");
        return result;
    }

    /** Says something only if it is so. */
    static void claim(boolean holds, String text) {
        if (!holds) {
            throw new IllegalStateException("This should hold, but does not: " + text);
        }
        line(text);
    }

    static String mebibytes(long bytes) {
        return String.format(Locale.ROOT, "%.1f MiB", bytes / (double) (1 << 20));
    }
}
