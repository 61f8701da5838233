package io.spillway.flink;

import java.util.AbstractCollection;
import java.util.Collection;
import java.util.Iterator;

/** A live view of a collection, less one element. Asking for its size does not iterate. */
final class WithoutOne<T> extends AbstractCollection<T> {
    private final Collection<T> all;
    private final T hidden;

    WithoutOne(Collection<T> all, T hidden) {
        this.all = all;
        this.hidden = hidden;
    }

    @Override
    public int size() {
        return all.size() - (all.contains(hidden) ? 1 : 0);
    }

    @Override
    public boolean contains(Object element) {
        return !hidden.equals(element) && all.contains(element);
    }

    @Override
    public Iterator<T> iterator() {
        return all.stream().filter(element -> !hidden.equals(element)).iterator();
    }
}
