package io.spillway.bench.harness;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** A Markdown table whose columns also line up in a terminal. */
public final class MarkdownTable {
    private final List<List<String>> lines = new ArrayList<>();
    private final int[] widths;

    public MarkdownTable(String... headings) {
        widths = new int[headings.length];
        add(headings);
    }

    public static String number(double value, int decimals) {
        return String.format(Locale.ROOT, "%." + decimals + "f", value);
    }

    public static String ratio(double numerator, double denominator) {
        return number(numerator / denominator, 2) + "×";
    }

    public void add(String... cells) {
        lines.add(List.of(cells));
        Arrays.setAll(widths, column -> Math.max(widths[column], cells[column].length()));
    }

    public String render() {
        StringBuilder text = new StringBuilder();
        append(text, lines.get(0));
        append(text, Arrays.stream(widths).mapToObj("-"::repeat).toList());
        lines.stream().skip(1).forEach(line -> append(text, line));
        return text.toString();
    }

    private void append(StringBuilder text, List<String> cells) {
        for (int column = 0; column < widths.length; column++) {
            String cell = cells.get(column);
            text.append("| ").append(cell).append(" ".repeat(widths[column] - cell.length() + 1));
        }
        text.append("|\n");
    }
}
