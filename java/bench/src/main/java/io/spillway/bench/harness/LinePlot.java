package io.spillway.bench.harness;

import io.spillway.testkit.jobs.Sampler.Sample;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;

/** Bytes over time, one line for each contender. */
public final class LinePlot {
    private static final int LEFT = 70;
    private static final int RIGHT = 700;
    private static final int TOP = 50;
    private static final int BOTTOM = 330;
    private static final int MOST_TICKS = 8;
    private static final double MIB = 1 << 20;

    private LinePlot() {}

    public static String render(String title, Map<String, List<Sample>> lines) {
        Svg svg = new Svg(title);
        double seconds = most(lines, Sample::seconds);
        double mebibytes = most(lines, sample -> sample.bytes() / MIB);
        double xScale = (RIGHT - LEFT) / seconds;
        double yScale = (BOTTOM - TOP) / mebibytes;
        for (long tick = 0; tick <= mebibytes; tick += tickStep(mebibytes)) {
            double y = BOTTOM - tick * yScale;
            svg.line("#e5e7eb", 1, LEFT, y, RIGHT, y);
            svg.text(LEFT - 8, y + 4, "end", tick + " MiB");
        }
        for (long tick = 0; tick <= seconds; tick += tickStep(seconds)) {
            svg.text(LEFT + tick * xScale, BOTTOM + 18, "middle", tick + " s");
        }
        int series = 0;
        for (var line : lines.entrySet()) {
            String colour = Svg.colour(series);
            svg.line(
                    colour,
                    2,
                    line.getValue().stream()
                            .flatMapToDouble(
                                    sample ->
                                            DoubleStream.of(
                                                    LEFT + sample.seconds() * xScale,
                                                    BOTTOM - sample.bytes() / MIB * yScale))
                            .toArray());
            double legend = TOP + 20.0 * series++;
            svg.line(colour, 2, RIGHT + 20, legend, RIGHT + 40, legend);
            svg.text(RIGHT + 48, legend + 4, "start", line.getKey());
        }
        return svg.render(BOTTOM + 36);
    }

    private static double most(Map<String, List<Sample>> lines, ToDoubleFunction<Sample> figure) {
        return lines.values().stream()
                .flatMap(List::stream)
                .mapToDouble(figure)
                .max()
                .orElseThrow();
    }

    /** The first of 1, 2, 5, 10, 20 and so on that needs few enough ticks. */
    private static long tickStep(double range) {
        for (long power = 1; ; power *= 10) {
            for (long step : new long[] {power, 2 * power, 5 * power}) {
                if (range <= (double) step * MOST_TICKS) {
                    return step;
                }
            }
        }
    }
}
