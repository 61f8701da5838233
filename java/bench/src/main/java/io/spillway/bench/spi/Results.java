package io.spillway.bench.spi;

import io.spillway.bench.harness.Spread;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/** Everything that a benchmark has measured. */
final class Results {
    /** All the turns of one contender in one cell. */
    record Row(
            Cell cell, Contender contender, long rawBytes, int records, List<Measurement> turns) {
        Spread spread(ToDoubleFunction<Measurement> figure) {
            return Spread.of(turns, figure);
        }

        double median(ToDoubleFunction<Measurement> figure) {
            return spread(figure).median();
        }

        double shareOnDisk() {
            return median(Measurement::diskBytes) / (double) rawBytes;
        }
    }

    private final List<Row> rows = new ArrayList<>();

    void add(Row row) {
        rows.add(row);
    }

    List<Row> rows() {
        return List.copyOf(rows);
    }

    /** One contender's median over another's, if both ran in the cell. */
    Optional<Double> ratio(
            Cell cell, ToDoubleFunction<Measurement> figure, Contender above, Contender below) {
        return median(cell, figure, above)
                .flatMap(top -> median(cell, figure, below).map(bottom -> top / bottom));
    }

    private Optional<Double> median(
            Cell cell, ToDoubleFunction<Measurement> figure, Contender contender) {
        return rows.stream()
                .filter(row -> row.cell().equals(cell) && row.contender() == contender)
                .findFirst()
                .map(row -> row.median(figure));
    }
}
