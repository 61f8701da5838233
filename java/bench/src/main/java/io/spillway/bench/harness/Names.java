package io.spillway.bench.harness;

import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;

/** How enum constants are spelled on the command line and in reports. */
public final class Names {
    private Names() {}

    public static String of(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    public static String ofAll(Class<? extends Enum<?>> type) {
        return Arrays.stream(type.getEnumConstants())
                .map(Names::of)
                .collect(Collectors.joining(", "));
    }

    public static <E extends Enum<E>> E parse(Class<E> type, String name) {
        for (E value : type.getEnumConstants()) {
            if (of(value).equals(name)) {
                return value;
            }
        }
        throw new IllegalArgumentException("'" + name + "' is not one of " + ofAll(type));
    }
}
