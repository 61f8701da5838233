package io.spillway.bench.harness;

import java.util.Locale;

/** A drawing with a title, in pixels from its top left corner. */
final class Svg {
    static final int WIDTH = 900;

    /** Grey is Flink's, which always comes first. */
    private static final String[] COLOURS = {
        "#6b7280", "#1565c0", "#b8860b", "#2e7d32", "#6a1b9a", "#c62828"
    };

    private final StringBuilder shapes = new StringBuilder();

    Svg(String title) {
        heading(24, title);
    }

    static String colour(int series) {
        return series == 0 ? COLOURS[0] : COLOURS[1 + (series - 1) % (COLOURS.length - 1)];
    }

    void heading(double y, String words) {
        text(16, y, "start", "<tspan font-weight='bold'>" + words + "</tspan>");
    }

    void text(double x, double y, String anchor, String markup) {
        shapes.append(
                String.format(
                        Locale.ROOT,
                        "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>%n",
                        x,
                        y,
                        anchor,
                        markup));
    }

    void bar(double x, double y, double width, double height, String colour) {
        shapes.append(
                String.format(
                        Locale.ROOT,
                        "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>%n",
                        x,
                        y,
                        width,
                        height,
                        colour));
    }

    /** A line through points that are given as x, y, x, y and so on. */
    void line(String colour, double thickness, double... coordinates) {
        shapes.append(
                "<polyline fill='none' stroke='"
                        + colour
                        + "' stroke-width='"
                        + thickness
                        + "' points='");
        for (double coordinate : coordinates) {
            shapes.append(String.format(Locale.ROOT, "%.1f ", coordinate));
        }
        shapes.append("'/>\n");
    }

    String render(double height) {
        return String.format(
                Locale.ROOT,
                """
                <svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %.0f' \
                font-family='sans-serif' font-size='12'>
                <rect width='100%%' height='100%%' fill='white'/>
                %s</svg>
                """,
                WIDTH,
                height,
                shapes);
    }
}
