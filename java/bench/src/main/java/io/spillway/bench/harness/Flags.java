package io.spillway.bench.harness;

import io.spillway.testkit.jobs.Settings;
import java.util.List;
import org.apache.commons.cli.CommandLine;
import org.apache.commons.cli.DefaultParser;
import org.apache.commons.cli.HelpFormatter;
import org.apache.commons.cli.Option;
import org.apache.commons.cli.Options;
import org.apache.commons.cli.ParseException;

/** A benchmark's command line. A mistake in it is an {@link IllegalArgumentException}. */
public final class Flags {
    /** One option, and its value where the command line leaves it out. */
    public record Flag(String name, String absent, String meaning, boolean takesValue) {
        public Flag(String name, String absent, String meaning) {
            this(name, absent, meaning, true);
        }

        /** An option that is only given or left out. */
        public static Flag toggle(String name, String meaning) {
            return new Flag(name, "", meaning, false);
        }
    }

    private final CommandLine line;

    /** Ends the process after {@code --help}. */
    public Flags(String makeTarget, String[] arguments, Flag... flags) {
        Options options = new Options();
        for (Flag flag : flags) {
            String meaning =
                    flag.meaning() + (flag.absent().isEmpty() ? "" : " (" + flag.absent() + ")");
            options.addOption(null, flag.name(), flag.takesValue(), meaning);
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
            HelpFormatter help = new HelpFormatter();
            help.setOptionComparator(null);
            help.printHelp(100, "make " + makeTarget + " ARGS=\"...\"", "", options, "");
            System.exit(0);
        }
    }

    public boolean has(Flag flag) {
        return line.hasOption(flag.name());
    }

    public String text(Flag flag) {
        return line.getOptionValue(flag.name(), flag.absent());
    }

    public int integer(Flag flag) {
        return integer(flag, text(flag));
    }

    public int integer(Flag flag, int least, int most) {
        int value = integer(flag);
        if (value < least || value > most) {
            throw refusal(flag, least + " to " + most, text(flag));
        }
        return value;
    }

    public double decimal(Flag flag) {
        try {
            return Double.parseDouble(text(flag));
        } catch (NumberFormatException e) {
            throw refusal(flag, "a number", text(flag));
        }
    }

    public List<String> texts(Flag flag) {
        return List.of(text(flag).split(",", -1));
    }

    public List<Integer> integers(Flag flag) {
        return texts(flag).stream().map(text -> integer(flag, text)).toList();
    }

    /** Constants by their {@link Names}, or {@code all} of them. */
    public <E extends Enum<E>> List<E> choices(Flag flag, Class<E> type) {
        return text(flag).equals("all")
                ? List.of(type.getEnumConstants())
                : texts(flag).stream().map(name -> Names.parse(type, name)).distinct().toList();
    }

    public Settings settings() {
        Settings settings = Settings.DEFAULTS;
        for (var option : line.getOptionProperties("D").entrySet()) {
            settings = settings.with(option.getKey().toString(), option.getValue());
        }
        return settings;
    }

    private static int integer(Flag flag, String text) {
        try {
            return Integer.parseInt(text);
        } catch (NumberFormatException e) {
            throw refusal(flag, "a whole number", text);
        }
    }

    private static IllegalArgumentException refusal(Flag flag, String wanted, String given) {
        return new IllegalArgumentException(
                "--" + flag.name() + " takes " + wanted + ", not '" + given + "'");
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
