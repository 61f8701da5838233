package io.spillway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Compares the linked library with {@link Native}. The JVM finds a native method by its name alone,
 * so a call with other arguments would corrupt memory.
 */
final class NativeInterface {
    private NativeInterface() {}

    /** The library's version and commit. */
    static String libraryBuild() {
        return Build.describe(
                ask(Native::version).orElse(Build.UNKNOWN),
                ask(Native::commit).orElse(Build.UNKNOWN));
    }

    /** Why the binding cannot use the library. Empty if it can. */
    static Optional<String> mismatch() {
        if (!ask(Native::version).equals(Optional.of(Build.VERSION))) {
            return Optional.of("their versions differ");
        }
        Set<String> offered = ask(Native::signatures).orElse("").lines().collect(toSet());
        Set<String> declared =
                Arrays.stream(Native.class.getDeclaredMethods())
                        .filter(method -> Modifier.isNative(method.getModifiers()))
                        .map(NativeInterface::signatureOf)
                        .collect(toSet());
        return firstMissing(declared, offered)
                .map(method -> "the library lacks the native method " + method)
                .or(
                        () ->
                                firstMissing(offered, declared)
                                        .map(method -> "the binding lacks the method " + method));
    }

    private static Optional<String> firstMissing(Set<String> wanted, Set<String> found) {
        return wanted.stream().filter(method -> !found.contains(method)).sorted().findFirst();
    }

    /** As {@code src/ffi/jni/interface.rs} spells it. */
    private static String signatureOf(Method method) {
        return Arrays.stream(method.getParameterTypes())
                .map(NativeInterface::nameOf)
                .collect(
                        joining(
                                ", ",
                                nameOf(method.getReturnType()) + " " + method.getName() + "(",
                                ")"));
    }

    private static String nameOf(Class<?> type) {
        boolean isSpelledOut = type.isPrimitive() || type.isArray() || type == ByteBuffer.class;
        return isSpelledOut ? type.getSimpleName() : "Object";
    }

    /** Empty if the library has no such method. */
    private static Optional<String> ask(Supplier<byte[]> method) {
        try {
            return Optional.of(new String(method.get(), UTF_8));
        } catch (UnsatisfiedLinkError absent) {
            return Optional.empty();
        }
    }
}
