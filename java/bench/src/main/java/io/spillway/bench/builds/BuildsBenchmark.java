package io.spillway.bench.builds;

import static io.spillway.bench.harness.MarkdownTable.number;
import static io.spillway.bench.harness.MarkdownTable.ratio;
import static java.util.Objects.requireNonNull;

import io.spillway.bench.exchange.ExchangeCases;
import io.spillway.bench.harness.Flags;
import io.spillway.bench.harness.Flags.Flag;
import io.spillway.bench.harness.Machine;
import io.spillway.bench.harness.MarkdownTable;
import io.spillway.bench.harness.Spread;
import io.spillway.bench.harness.Turns;
import io.spillway.bench.spi.PartitionCases;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Lets this build and an earlier jar take turns in one process, each in its own class loader. Two
 * runs of any other benchmark differ by more than two builds do.
 */
public final class BuildsBenchmark {
    private static final Flag JAR =
            new Flag("jar", "", "the earlier build's plugin jar, if it is not the last release");
    private static final Flag DATA =
            new Flag("data", "mean", "kinds of data as for `make bench`, or none");
    private static final Flag CELLS =
            new Flag("cells", "standard", "exchanges as for `make bench-exchange`, or none");
    private static final Flag MIB = new Flag("mib", "256", "the size of a run of one kind");
    private static final Flag TURNS = new Flag("turns", "9", "measured runs of each build");
    private static final Flag WARM_UPS = new Flag("warm-ups", "2", "runs before those");

    private static final Path DIRECTORY = Path.of("target", "bench", "files");
    private static final Path REPORT = Path.of("target", "bench", "builds.md");
    private static final String EARLIER = "earlier";
    private static final String CURRENT = "current";

    private record Run(List<Double> figures) implements Turns.Timed {
        @Override
        public double seconds() {
            return figures.get(Side.SECONDS);
        }
    }

    private record Build(ClassLoader loader, Function<String, Callable<double[]>> side) {
        /** With this process's class path, behind the jars given. */
        @SuppressWarnings("unchecked") // That is what a Side implements.
        static Build load(Flags flags, List<String> jars) throws Exception {
            List<String> entries = new ArrayList<>(jars);
            entries.addAll(
                    List.of(System.getProperty("java.class.path").split(File.pathSeparator, -1)));
            List<URL> urls = new ArrayList<>();
            for (String entry : entries) {
                urls.add(Path.of(entry).toUri().toURL());
            }
            ClassLoader loader =
                    new URLClassLoader(
                            urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
            Object side =
                    loader.loadClass(Side.class.getName())
                            .getConstructor(Path.class, Map.class, int.class)
                            .newInstance(
                                    DIRECTORY,
                                    flags.settings().toMap(),
                                    flags.integer(MIB, 1, 1024) << 20);
            return new Build(loader, (Function<String, Callable<double[]>>) side);
        }

        Callable<Run> prepare(String name) {
            Callable<double[]> turn = side.apply(name);
            return () -> {
                // Flink finds the shuffle's factory through this loader.
                Thread.currentThread().setContextClassLoader(loader);
                return new Run(Arrays.stream(turn.call()).boxed().toList());
            };
        }
    }

    private BuildsBenchmark() {}

    public static void main(String[] arguments) throws Exception {
        Flags flags = new Flags("bench-builds", arguments, JAR, DATA, CELLS, MIB, TURNS, WARM_UPS);
        String jar = flags.has(JAR) ? flags.text(JAR) : System.getProperty("spillway.released.jar");
        if (!Files.isRegularFile(Path.of(jar))) {
            throw new IllegalArgumentException("There is no jar at " + jar);
        }
        List<String> cases =
                Stream.concat(
                                named(flags, DATA).flatMap(PartitionCases::named),
                                named(flags, CELLS).flatMap(ExchangeCases::named))
                        .toList();
        Files.createDirectories(DIRECTORY);
        Build earlier = Build.load(flags, List.of(jar));
        Build current = Build.load(flags, List.of());
        MarkdownTable table =
                new MarkdownTable(
                        "case", "speed", "in CPU", "bytes", "memory MiB, earlier", "current");
        for (String name : cases) {
            var turns = Map.of(EARLIER, earlier.prepare(name), CURRENT, current.prepare(name));
            Turns.Trial<Run> trial = build -> requireNonNull(turns.get(build)).call();
            List<String> builds = List.of(EARLIER, CURRENT);
            Turns.take("warm-up", builds, flags.integer(WARM_UPS, 0, 1000), trial);
            var runs = Turns.take(name, builds, flags.integer(TURNS, 1, 1000), trial);
            addLine(
                    table,
                    name,
                    requireNonNull(runs.get(EARLIER)),
                    requireNonNull(runs.get(CURRENT)));
        }
        String text =
                String.format(
                        "%s%nAgainst %s. A speed is the earlier build's time over this one's in the same turn.%n%n%s",
                        Machine.describe(DIRECTORY), jar, table.render());
        System.out.println("\n" + text + "\nWrote " + Files.writeString(REPORT, text));
    }

    private static Stream<String> named(Flags flags, Flag flag) {
        return flags.texts(flag).stream().filter(name -> !name.equals("none"));
    }

    private static void addLine(
            MarkdownTable table, String name, List<Run> earlier, List<Run> current) {
        table.add(
                name,
                speed(earlier, current, Side.SECONDS).format(2),
                number(speed(earlier, current, Side.CPU_SECONDS).median(), 2),
                ratio(median(current, Side.DISK_BYTES), median(earlier, Side.DISK_BYTES)),
                number(median(earlier, Side.MEMORY_BYTES) / (1 << 20), 0),
                number(median(current, Side.MEMORY_BYTES) / (1 << 20), 0));
    }

    private static Spread speed(List<Run> earlier, List<Run> current, int figure) {
        return Spread.of(
                IntStream.range(0, earlier.size()).boxed().toList(),
                turn ->
                        earlier.get(turn).figures().get(figure)
                                / current.get(turn).figures().get(figure));
    }

    private static double median(List<Run> runs, int figure) {
        return Spread.of(runs, run -> run.figures().get(figure)).median();
    }
}
