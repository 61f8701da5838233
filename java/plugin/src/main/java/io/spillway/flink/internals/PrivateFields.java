package io.spillway.flink.internals;

import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Optional;

/** Reads Flink's private fields, and never writes one. */
final class PrivateFields {
    private PrivateFields() {}

    /** Follows the named fields, one after the other, to a value of the given type. */
    static <T> T follow(Object start, Class<T> type, String... names)
            throws ReflectiveOperationException {
        Object current = start;
        for (String name : names) {
            current = read(current, name);
        }
        if (!type.isInstance(current)) {
            throw new NoSuchFieldException(
                    String.join(".", names) + " is not of the type " + type.getName());
        }
        return type.cast(current);
    }

    private static Object read(Object owner, String name) throws ReflectiveOperationException {
        for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
            Optional<Field> field =
                    Arrays.stream(type.getDeclaredFields())
                            .filter(declared -> declared.getName().equals(name))
                            .findFirst();
            if (field.isPresent() && field.get().trySetAccessible()) {
                Object value = field.get().get(owner);
                if (value != null) {
                    return value;
                }
            }
        }
        throw new NoSuchFieldException(owner.getClass().getName() + "." + name);
    }
}
