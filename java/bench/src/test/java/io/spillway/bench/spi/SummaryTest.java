package io.spillway.bench.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class SummaryTest {
    private final Results results = new Results();

    @Test
    void eachModeHasItsOwnMeansAndItsOwnWorstKinds() {
        for (DataKind data : Plan.MEAN_DATA) {
            add(
                    data,
                    Mode.IDLE,
                    data == DataKind.KEYS ? 0.5 : 4,
                    2,
                    data == DataKind.JSON ? 90 : 50);
            add(data, Mode.BUSY, 2, data == DataKind.LOGS ? 8 : 4, 50);
        }
        add(DataKind.FLOATS, Mode.IDLE, 80, 80, 200);

        assertThat(lines())
                .contains(
                        "| **mean of lineitem, keys, longs** | 4.00× | 4.00× | 0.50× | 4.00× | 2.00× | 0.50× |",
                        "| **mean of the 14 kinds** | 2.32× | 4.00× | 0.52× | 4.00× | 1.90× | 0.50× |",
                        "| **the worst of the 14** | 2.00× lineitem | 4.00× lineitem | 0.90× json | 4.00× lineitem | 1.00× logs | 0.50× lineitem |",
                        "| floats (in no mean) | 0.10× | 0.10× | 2.00× | | | |");
    }

    @Test
    void aMeanNeedsAllOfItsKinds() {
        add(DataKind.LINEITEM, Mode.IDLE, 1, 1, 50);
        add(DataKind.KEYS, Mode.IDLE, 1, 1, 50);

        assertThat(lines()).hasSize(4).noneMatch(line -> line.contains("**"));
    }

    /** Flink takes 8 seconds of both kinds, and stores 100 bytes. */
    private void add(DataKind data, Mode mode, double seconds, double cpuSeconds, long bytes) {
        Cell cell = Cell.headline(data).in(mode);
        add(cell, Contender.FLINK, new Cost(8, 8, 0), 100);
        add(cell, Contender.AUTO, new Cost(seconds, cpuSeconds, 0), bytes);
    }

    private void add(Cell cell, Contender contender, Cost write, long bytes) {
        var run = new Measurement(write, new Cost(0, 0, 0), bytes, 0, new Disk.Reads(0, 0));
        results.add(new Results.Row(cell, contender, 1000, 1, List.of(run)));
    }

    private List<String> lines() {
        return Summary.render(results).replaceAll(" +", " ").lines().toList();
    }
}
