package io.spillway.bench.jobs;

import io.spillway.testkit.jobs.Settings;
import java.util.List;
import org.apache.commons.cli.CommandLine;
import org.apache.commons.cli.DefaultParser;
import org.apache.commons.cli.HelpFormatter;
import org.apache.commons.cli.Option;
import org.apache.commons.cli.Options;
import org.apache.commons.cli.ParseException;

/** A benchmark's command line. */
public final class Flags {
    /** One option, and its value where the command line leaves it out. */
    public record Flag(String name, String absent, String meaning) {}

    private final CommandLine line;

    /** Ends the process after {@code --help}. */
    public Flags(String makeTarget, String[] arguments, Flag... flags) {
        Options options = new Options();
        for (Flag flag : flags) {
            String meaning =
                    flag.meaning() + (flag.absent().isEmpty() ? "" : " (" + flag.absent() + ")");
            options.addOption(null, flag.name(), true, meaning);
        }
        options.addOption(
                Option.builder("D")
                        .numberOfArgs(2)
                        .valueSeparator()
                        .argName("key=value")
                        .desc("a Flink option for every contender")
                        .build());
        options.addOption(null, "help", false, "show this text");
        line = parse(options, arguments);
        if (line.hasOption("help")) {
            new HelpFormatter()
                    .printHelp(100, "make " + makeTarget + " ARGS=\"...\"", "", options, "");
            System.exit(0);
        }
    }

    public String text(Flag flag) {
        return line.getOptionValue(flag.name(), flag.absent());
    }

    public int integer(Flag flag) {
        return Integer.parseInt(text(flag));
    }

    double decimal(Flag flag) {
        return Double.parseDouble(text(flag));
    }

    public List<String> texts(Flag flag) {
        return List.of(text(flag).split(",", -1));
    }

    List<Integer> integers(Flag flag) {
        return texts(flag).stream().map(Integer::valueOf).toList();
    }

    public Settings settings() {
        Settings settings = Settings.DEFAULTS;
        for (var option : line.getOptionProperties("D").entrySet()) {
            settings = settings.with(option.getKey().toString(), option.getValue());
        }
        return settings;
    }

    private static CommandLine parse(Options options, String[] arguments) {
        try {
            CommandLine parsed = new DefaultParser().parse(options, arguments);
            if (!parsed.getArgList().isEmpty()) {
                throw new ParseException("Unexpected " + parsed.getArgList());
            }
            return parsed;
        } catch (ParseException e) {
            throw new IllegalArgumentException(e.getMessage() + ". --help lists the options.", e);
        }
    }
}
