package io.spillway.flink.command;

import io.spillway.flink.remote.Entry;
import io.spillway.flink.remote.Eraser;
import io.spillway.flink.remote.Lease;
import io.spillway.flink.remote.RemoteThreads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code clean}: lists the runs in a remote folder, and deletes those whose lease has run out. */
final class Clean {
    private static final Pattern AGE =
            Pattern.compile("(\\d{1,9}) *(S|SEC|SECONDS?|M|MIN|MINUTES?|H|HOURS?|D|DAYS?)");

    private Clean() {}

    /** Returns the exit status. */
    static int run(List<String> typed) {
        List<String> arguments = new ArrayList<>();
        typed.forEach(
                argument -> arguments.addAll(List.of(argument.split("(?<=^--older-than)=", 2))));
        boolean isDry = arguments.remove("--dry-run");
        int option = arguments.indexOf("--older-than");
        String age = "1d";
        if (option >= 0 && option + 1 < arguments.size()) {
            age = arguments.remove(option + 1);
            arguments.remove(option);
        }
        if (arguments.size() != 1 || arguments.get(0).startsWith("-")) {
            return Main.usage(typed);
        }
        try {
            Duration limit = parseAge(age);
            return clean(folderAt(arguments.get(0)), limit, isDry) ? 0 : 1;
        } catch (IOException | IllegalArgumentException failure) {
            System.err.println("spillway: " + failure.getMessage());
            return 2;
        }
    }

    private static Entry folderAt(String uri) throws IOException {
        if (!Main.needsFlink(uri)) {
            Path folder = Path.of(uri.replaceFirst("(?i)^file:(//)?", ""));
            if (!Files.isDirectory(folder)) {
                throw new IOException(folder + " is not a folder");
            }
            return new MountedEntry(folder);
        }
        if (!Main.hasFlink()) {
            // Without the rest of the URI, which may hold a secret.
            throw new IOException(
                    Main.WITH_FLINK + " clean " + uri.substring(0, uri.indexOf(':')) + "://...");
        }
        return new FlinkSetup().folderAt(uri);
    }

    /** Flink's own parser may not be at hand, and would take a bare number for milliseconds. */
    private static Duration parseAge(String typed) {
        Matcher age = AGE.matcher(typed.strip().toUpperCase(Locale.ROOT));
        if (!age.matches()) {
            throw new IllegalArgumentException(
                    "--older-than takes a number with a unit, such as 30min, 12h or 1d, and not '"
                            + typed
                            + "'");
        }
        char unit = age.group(2).charAt(0);
        return Duration.parse((unit == 'D' ? "P" : "PT") + age.group(1) + unit);
    }

    private static boolean clean(Entry root, Duration age, boolean isDry) throws IOException {
        Eraser eraser = new Eraser(RemoteThreads.atMost(Eraser.THREADS));
        List<String> runs = Eraser.runsIn(root);
        int dead = 0;
        int failed = 0;
        for (String name : runs) {
            Entry run = root.child(name);
            String verdict;
            try {
                Optional<Lease> lease = Lease.read(run);
                String renewed =
                        lease.map(
                                        it ->
                                                "renewed "
                                                        + it.renewed.truncatedTo(ChronoUnit.SECONDS)
                                                        + ", ")
                                .orElse("");
                if (lease.isEmpty()) {
                    verdict = "no lease, kept";
                } else if (!lease.get().isOlderThan(age)) {
                    verdict = renewed + "live, kept";
                } else {
                    dead++;
                    verdict =
                            renewed + "dead, " + (isDry ? "would be deleted" : delete(run, eraser));
                }
            } catch (IOException | CompletionException failure) {
                failed++;
                verdict =
                        "FAILED: "
                                + (failure.getCause() == null ? failure : failure.getCause())
                                        .getMessage();
            }
            System.out.println(run + ": " + verdict);
        }
        System.out.println(
                runs.size() + " runs in " + root + ": " + dead + " dead, " + failed + " failed");
        return failed == 0;
    }

    private static String delete(Entry run, Eraser eraser) {
        return eraser.deleteRun(run).join()
                ? "deleted"
                : "deleted, but for files that are not Spillway's";
    }
}
