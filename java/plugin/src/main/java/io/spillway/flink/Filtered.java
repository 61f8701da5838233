package io.spillway.flink;

import java.util.AbstractCollection;
import java.util.Collection;
import java.util.Iterator;
import java.util.Set;

/** A live view of a collection, less some of its elements. Only its iterator goes through that. */
final class Filtered<T> extends AbstractCollection<T> {
    private final Collection<T> all;
    private final T hidden;
    private final Set<T> alsoHidden;

    /** {@code alsoHidden} may be changed by other threads. */
    Filtered(Collection<T> all, T hidden, Set<T> alsoHidden) {
        this.all = all;
        this.hidden = hidden;
        this.alsoHidden = alsoHidden;
    }

    @Override
    public int size() {
        // First, so that an element which goes meanwhile errs on the side of too many.
        int size = all.size();
        long others = alsoHidden.stream().filter(all::contains).count();
        return Math.max(0, size - (all.contains(hidden) ? 1 : 0) - (int) others);
    }

    @Override
    public boolean contains(Object element) {
        return shows(element) && all.contains(element);
    }

    @Override
    public Iterator<T> iterator() {
        return all.stream().filter(this::shows).iterator();
    }

    private boolean shows(Object element) {
        return !hidden.equals(element) && !alsoHidden.contains(element);
    }
}
