package io.spillway.bench.harness;

import static io.spillway.bench.harness.MarkdownTable.number;

import java.util.Map;

/** Groups of bars, each a median with a whisker from the least to the most. */
public final class BarPlot {
    private static final int LEFT = 220;
    private static final int SPAN = 600;
    private static final int LINE = 15;

    private BarPlot() {}

    /** The maps go from a group's name to its bars, and from a bar's name to its figure. */
    public static String render(
            String title, int decimals, Map<String, Map<String, Spread>> groups) {
        Svg svg = new Svg(title);
        double scale =
                SPAN
                        / groups.values().stream()
                                .flatMap(bars -> bars.values().stream())
                                .mapToDouble(Spread::most)
                                .max()
                                .orElse(1);
        double top = 40;
        for (var group : groups.entrySet()) {
            svg.heading(top + LINE - 4, group.getKey());
            top += LINE;
            int series = 0;
            for (var bar : group.getValue().entrySet()) {
                Spread figure = bar.getValue();
                double middle = top + (LINE - 2) / 2.0;
                svg.text(LEFT - 8, top + LINE - 4, "end", bar.getKey());
                svg.bar(LEFT, top, figure.median() * scale, LINE - 2, Svg.colour(series++));
                svg.line(
                        "black",
                        1,
                        LEFT + figure.least() * scale,
                        middle,
                        LEFT + figure.most() * scale,
                        middle);
                svg.text(
                        LEFT + figure.most() * scale + 6,
                        top + LINE - 4,
                        "start",
                        number(figure.median(), decimals));
                top += LINE;
            }
            top += LINE / 2.0;
        }
        return svg.render(top + LINE);
    }
}
