package io.spillway.bench.spi;

import io.spillway.bench.spi.Cell.Cache;
import io.spillway.bench.spi.Cell.Channels;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.cli.CommandLine;
import org.apache.commons.cli.DefaultParser;
import org.apache.commons.cli.HelpFormatter;
import org.apache.commons.cli.Option;
import org.apache.commons.cli.Options;
import org.apache.commons.cli.ParseException;
import org.apache.flink.configuration.ConfigurationUtils;

/** The command line of {@link ShuffleBenchmark}. */
final class Arguments {
    private static final int MAX_MIB = 1536;

    private final CommandLine line;

    Arguments(String[] arguments) throws ParseException {
        line = new DefaultParser().parse(options(), arguments);
        if (!line.getArgList().isEmpty()) {
            throw new ParseException("Unexpected " + line.getArgList());
        }
    }

    static void printHelp() {
        HelpFormatter help = new HelpFormatter();
        help.setOptionComparator(null);
        help.printHelp(
                100,
                "make bench ARGS=\"...\"",
                "Any list (commas between its values) replaces the plan with the product of all"
                        + " the lists. A list that is left out has the headline's value.",
                options(),
                "");
    }

    boolean wantsHelp() {
        return line.hasOption("help");
    }

    Plan plan() {
        if (Stream.of("data", "subpartitions", "channels", "writers", "cache", "contenders")
                .noneMatch(line::hasOption)) {
            return line.hasOption("full") ? Plan.full() : Plan.headline();
        }
        List<Contender> contenders =
                enums("contenders", Contender.class, List.of(Contender.FLINK, Contender.AUTO));
        if (contenders.contains(Contender.PLAIN) && !contenders.contains(Contender.AUTO)) {
            throw new IllegalArgumentException("'plain' takes its size from 'auto': name both");
        }
        Plan plan = new Plan();
        for (DataKind data : data()) {
            for (int width : numbers("subpartitions", Cell.HEADLINE_SUBPARTITIONS)) {
                for (Channels path : enums("channels", Channels.class, List.of(Channels.LOCAL))) {
                    for (int writers : numbers("writers", 1)) {
                        for (Cache cache : enums("cache", Cache.class, List.of(Cache.WARM))) {
                            plan.add(new Cell(data, width, path, writers, cache), contenders);
                        }
                    }
                }
            }
        }
        return plan;
    }

    List<DataKind> data() {
        return enums("data", DataKind.class, Plan.HEADLINE_DATA);
    }

    int sizeBytes() {
        return number("mib", 512, 2, MAX_MIB) << 20;
    }

    int turns() {
        return number("turns", 3, 1, 1000);
    }

    int readers() {
        return number("readers", Workload.GATES, 1, Workload.GATES);
    }

    Map<String, String> settings() {
        return ConfigurationUtils.createConfiguration(line.getOptionProperties("D")).toMap();
    }

    Path directory() {
        return Path.of(line.getOptionValue("directory", "target/bench/files"));
    }

    /** The path of the reports, without their endings. */
    String reportPrefix() {
        String name = line.hasOption("full") ? "shuffle-full" : "shuffle";
        return line.getOptionValue("report", "target/bench/" + name);
    }

    Optional<Path> dumpDirectory() {
        return Optional.ofNullable(line.getOptionValue("dump")).map(Path::of);
    }

    private int number(String option, int absent, int least, int most) {
        int value = Integer.parseInt(line.getOptionValue(option, Integer.toString(absent)));
        if (value < least || value > most) {
            throw new IllegalArgumentException("--" + option + " takes " + least + " to " + most);
        }
        return value;
    }

    private List<Integer> numbers(String option, int absent) {
        return list(option, Integer::valueOf, List.of(absent));
    }

    private <E extends Enum<E>> List<E> enums(String option, Class<E> type, List<E> absent) {
        if ("all".equals(line.getOptionValue(option))) {
            return List.of(type.getEnumConstants());
        }
        return list(option, name -> Names.parse(type, name), absent);
    }

    private <T> List<T> list(String option, Function<String, T> parse, List<T> absent) {
        String values = line.getOptionValue(option);
        return values == null ? absent : Arrays.stream(values.split(",", -1)).map(parse).toList();
    }

    private static Options options() {
        return new Options()
                .addOption(null, "full", false, "run the full plan, not the headline")
                .addOption(valued("data", "list", "all, " + Names.ofAll(DataKind.class)))
                .addOption(valued("subpartitions", "list", "16 to 32768"))
                .addOption(valued("channels", "list", Names.ofAll(Channels.class)))
                .addOption(valued("writers", "list", "how many share the records, at once"))
                .addOption(valued("cache", "list", Names.ofAll(Cache.class)))
                .addOption(valued("contenders", "list", "all, " + Names.ofAll(Contender.class)))
                .addOption(valued("mib", "n", "the size of a run (512)"))
                .addOption(valued("turns", "n", "measured runs of each contender (3)"))
                .addOption(valued("readers", "n", "how many of the 16 gates read at once (16)"))
                .addOption(valued("directory", "path", "where shuffle files go"))
                .addOption(valued("report", "prefix", "where the .md and the .svg go"))
                .addOption(valued("dump", "path", "only write each kind's records to <kind>.bin"))
                .addOption(
                        Option.builder("D")
                                .numberOfArgs(2)
                                .valueSeparator()
                                .argName("key=value")
                                .desc("a Flink option for every contender")
                                .build())
                .addOption(null, "help", false, "show this text");
    }

    private static Option valued(String name, String value, String description) {
        return Option.builder().longOpt(name).hasArg().argName(value).desc(description).build();
    }
}
