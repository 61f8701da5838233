package io.spillway.bench.harness;

import java.util.Collection;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** One figure over several turns. */
public record Spread(double median, double least, double most) {
    public static <T> Spread of(Collection<T> turns, ToDoubleFunction<T> figure) {
        double[] sorted = turns.stream().mapToDouble(figure).sorted().toArray();
        int last = sorted.length - 1;
        return new Spread((sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[0], sorted[last]);
    }

    public String format(int decimals) {
        String number = "%." + decimals + "f";
        return String.format(
                Locale.ROOT, number + " (" + number + "–" + number + ")", median, least, most);
    }
}
