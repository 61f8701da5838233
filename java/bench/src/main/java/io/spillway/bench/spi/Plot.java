package io.spillway.bench.spi;

import static io.spillway.bench.spi.MarkdownTable.number;

import io.spillway.bench.spi.Results.Row;

/** The results as SVG: for each row, a bar of its time and a bar of its bytes on disk. */
final class Plot {
    private static final int WIDTH = 900;
    private static final int LINE = 18;
    private static final int MARGIN = 16;
    private static final int TIME_LEFT = 110;
    private static final int TIME_WIDTH = 420;
    private static final int BYTES_LEFT = 660;
    private static final int BYTES_WIDTH = 180;

    private final StringBuilder shapes = new StringBuilder();
    private final Results results;
    private final double pixelsPerSecond;
    private int top = MARGIN;

    private Plot(Results results) {
        this.results = results;
        double longest =
                results.rows().stream()
                        .mapToDouble(row -> row.spread(Measurement::wallSeconds).most())
                        .max()
                        .orElseThrow();
        pixelsPerSecond = TIME_WIDTH / longest;
    }

    static String render(Results results) {
        return new Plot(results).draw();
    }

    private String draw() {
        text(TIME_LEFT, "Seconds to write (dark) and read (light). Flink grey, Spillway blue.");
        text(BYTES_LEFT, "Share of the bytes that is on disk");
        top += LINE;
        for (Cell cell : results.cells()) {
            top += LINE / 2;
            text(MARGIN, "<tspan font-weight='bold'>" + cell.label() + "</tspan>");
            top += LINE;
            results.rows().stream().filter(row -> row.cell().equals(cell)).forEach(this::drawRow);
        }
        return String.format(
                """
                <svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %s %s' \
                font-family='sans-serif' font-size='12'>
                <rect width='100%%' height='100%%' fill='white'/>
                %s</svg>
                """,
                WIDTH, top + MARGIN, shapes);
    }

    private void drawRow(Row row) {
        Contender contender = row.contender();
        String colour = colourOf(contender);
        Spread wall = row.spread(Measurement::wallSeconds);
        double writeSeconds = row.median(run -> run.write().wallSeconds());
        text(MARGIN, Names.of(contender));
        bar(TIME_LEFT, wall.median() * pixelsPerSecond, colour, 0.45);
        bar(TIME_LEFT, writeSeconds * pixelsPerSecond, colour, 1);
        whisker(wall.least() * pixelsPerSecond, wall.most() * pixelsPerSecond);

        String speed =
                results.ratio(row.cell(), Measurement::wallSeconds, contender.baseline(), contender)
                        .filter(ratio -> contender != contender.baseline())
                        .map(ratio -> ", " + number(ratio, 1) + "×")
                        .orElse("");
        text(
                TIME_LEFT + wall.most() * pixelsPerSecond + 6,
                number(wall.median(), 2) + " s" + speed);

        double share = row.median(Measurement::diskBytes) / (double) row.rawBytes();
        bar(BYTES_LEFT, share * BYTES_WIDTH, colour, 1);
        text(BYTES_LEFT + share * BYTES_WIDTH + 6, number(share, 2));
        top += LINE;
    }

    private static String colourOf(Contender contender) {
        if (contender == Contender.PLAIN) {
            return "#b8860b";
        }
        return contender.isFlink() ? "#6b7280" : "#1565c0";
    }

    private void bar(double left, double width, String colour, double opacity) {
        shapes.append(
                String.format(
                        "<rect x='%s' y='%s' width='%s' height='%s' fill='%s' opacity='%s'/>%n",
                        number(left, 1), top + 2, number(width, 1), LINE - 4, colour, opacity));
    }

    private void whisker(double from, double to) {
        shapes.append(
                String.format(
                        "<path d='M%s %s H%s' stroke='black'/>%n",
                        number(TIME_LEFT + from, 1), top + LINE / 2, number(TIME_LEFT + to, 1)));
    }

    private void text(double left, String markup) {
        shapes.append(
                String.format(
                        "<text x='%s' y='%s'>%s</text>%n",
                        number(left, 1), top + LINE - 5, markup));
    }
}
