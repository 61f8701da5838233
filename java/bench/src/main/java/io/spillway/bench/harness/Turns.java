package io.spillway.bench.harness;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Lets contenders take turns, in reverse order every other time, so that drift favours none. */
public final class Turns {
    /** What one run measured. */
    public interface Timed {
        double seconds();
    }

    public interface Trial<R extends Timed> {
        R run(String contender) throws Exception;
    }

    private Turns() {}

    /** Each contender's runs, with the contenders in the order given. */
    public static <R extends Timed> Map<String, List<R>> take(
            String label, List<String> contenders, int turns, Trial<R> trial) throws Exception {
        Map<String, List<R>> runs = new LinkedHashMap<>();
        contenders.forEach(contender -> runs.put(contender, new ArrayList<>()));
        List<Map.Entry<String, List<R>>> order = new ArrayList<>(runs.entrySet());
        for (int turn = 1; turn <= turns; turn++) {
            for (var contender : order) {
                R run = trial.run(contender.getKey());
                contender.getValue().add(run);
                System.out.printf(
                        Locale.ROOT,
                        "%-12s turn %d/%d  %-32s %6.2f s%n",
                        label,
                        turn,
                        turns,
                        contender.getKey(),
                        run.seconds());
            }
            Collections.reverse(order);
        }
        return runs;
    }
}
