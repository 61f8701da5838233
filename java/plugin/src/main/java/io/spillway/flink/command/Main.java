package io.spillway.flink.command;

import io.spillway.Command;
import io.spillway.Spillway;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;

/** The jar's commands. Its name is in the manual, for those who need Flink's file systems. */
@Internal
public final class Main {
    static final String WITH_FLINK =
            "this needs Flink's file systems. With Spillway's jar in Flink's lib/, run:\n"
                    + "    cd \"$FLINK_HOME\" && java -cp 'lib/*' "
                    + Main.class.getName();

    private static final String NAME = "java -jar SPILLWAY_JAR";
    private static final String USAGE =
            String.join(
                    "\n",
                    "Usage: " + NAME + " COMMAND",
                    "  check [FOLDER...] [--remote URI]",
                    "      Writes, reads and releases a small partition in each folder, and tries",
                    "      the folder for remote copies.",
                    "  inspect [--json] [--jobs] [--compare] FILE|DIR|URI",
                    "      Shows whose each partition is, its sizes and skew, and sums by job.",
                    "  verify FILE|DIR|URI",
                    "      Checks and decodes every frame, and names the damaged ones.",
                    "  clean [--dry-run] [--older-than 1d] URI",
                    "      Lists the runs in a remote folder, and deletes those that are dead.",
                    "  --version",
                    "      Prints the version and the commit.");
    private static final Pattern NOT_LOCAL =
            Pattern.compile("(?!file:)[a-z][a-z0-9+.-]*:/", Pattern.CASE_INSENSITIVE);

    private Main() {}

    /** Exits with 1 if something is damaged or fails, and with 2 if it is called wrongly. */
    public static void main(String[] arguments) {
        int status;
        try {
            status = run(List.of(arguments));
        } catch (UnsatisfiedLinkError failure) {
            System.err.println("spillway: " + failure.getMessage());
            status = 1;
        }
        System.exit(status);
    }

    private static int run(List<String> arguments) {
        switch (arguments.isEmpty() ? "" : arguments.get(0)) {
            case "inspect":
            case "verify":
                return lookIntoFiles(arguments);
            case "check":
                return Check.run(arguments.subList(1, arguments.size()));
            case "clean":
                return Clean.run(arguments.subList(1, arguments.size()));
            case "--version":
            case "-V":
                System.out.println("spillway " + Spillway.build());
                return 0;
            default:
                return usage(arguments);
        }
    }

    private static int lookIntoFiles(List<String> typed) {
        List<String> arguments = new ArrayList<>(typed);
        arguments.add(0, NAME);
        String uri = typed.stream().filter(Main::needsFlink).findFirst().orElse(null);
        if (uri == null || !hasFlink()) {
            return Command.run(arguments, null);
        }
        try {
            FlinkFiles files = new FlinkSetup().filesUnder(uri);
            arguments.set(arguments.indexOf(uri), files.name());
            return Command.run(arguments, files);
        } catch (IOException failure) {
            System.err.println("spillway: " + failure.getMessage());
            return 2;
        }
    }

    static int usage(List<String> arguments) {
        System.err.println(USAGE);
        return arguments.contains("--help") ? 0 : 2;
    }

    static boolean needsFlink(String path) {
        return NOT_LOCAL.matcher(path).lookingAt();
    }

    static boolean hasFlink() {
        return Main.class.getResource("/org/apache/flink/core/fs/FileSystem.class") != null;
    }
}
