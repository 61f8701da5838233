package io.spillway.testkit.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Preconditions;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gives tests the very lines that people paste from the README and the pages under docs/. */
public final class Manual {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^ *```(\\w*)\n(.*?)^ *```$");
    private static final Pattern OPTION = Pattern.compile("([\\w.-]+): (.+)");

    private Manual() {}

    /** {@code introduction} is the paragraph above the block, as one line. */
    public record Block(String page, String introduction, String language, String lines) {}

    public static List<Block> blocks(String page) throws IOException {
        String text = Files.readString(checkout().resolve(page));
        List<Block> blocks = new ArrayList<>();
        for (Matcher block = BLOCK.matcher(text); block.find(); ) {
            String above = text.substring(0, block.start()).stripTrailing();
            String paragraph = above.substring(above.lastIndexOf("\n\n") + 1);
            blocks.add(
                    new Block(
                            page,
                            paragraph.replaceAll("\\s+", " "),
                            block.group(1),
                            block.group(2)));
        }
        return blocks;
    }

    /** The one fenced block of a page that has this text. */
    public static Block find(String page, String text) throws IOException {
        List<Block> found =
                blocks(page).stream().filter(block -> block.lines().contains(text)).toList();
        if (found.size() != 1) {
            throw new IOException(page + " has " + found.size() + " blocks with " + text);
        }
        return found.get(0);
    }

    /** Pass two literals, since {@code ManualBlocksTest} finds the tested blocks by such calls. */
    public static String block(String page, String text) throws IOException {
        return find(page, text).lines();
    }

    /** What the README adds to {@code config.yaml}: its one line, and the restart lines. */
    public static Settings installLines() throws IOException {
        return install().with(settingsOf(block("README.md", "restart-strategy.type: ")));
    }

    /** The README's block that switches Spillway on, without the lines that it only advises. */
    public static Settings install() throws IOException {
        return settingsOf(block("README.md", "shuffle-service-factory.class: "));
    }

    public static Settings settingsOf(String lines) {
        Settings settings = Settings.DEFAULTS;
        for (String line : lines.lines().toList()) {
            if (!line.isEmpty() && !line.startsWith("#")) {
                Matcher option = OPTION.matcher(line);
                Preconditions.checkArgument(option.matches(), "Not a flat option: %s", line);
                settings = settings.with(option.group(1), option.group(2));
            }
        }
        return settings;
    }

    /**
     * Runs lines in a shell that starts in the checkout, and knows of Flink only {@code
     * FLINK_HOME}. Returns all that they print, or throws at the first that fails.
     */
    public static String run(String lines, Path flinkHome)
            throws IOException, InterruptedException {
        ProcessBuilder builder =
                new ProcessBuilder("sh", "-ec", lines)
                        .directory(checkout().toFile())
                        .redirectErrorStream(true);
        builder.environment().keySet().removeIf(name -> name.startsWith("FLINK_"));
        builder.environment().put("FLINK_HOME", flinkHome.toString());
        Process shell = builder.start();
        String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
        if (shell.waitFor() != 0) {
            throw new IOException(lines + "ended with " + shell.exitValue() + ":\n" + output);
        }
        return output;
    }

    public static Path checkout() {
        return NodeSpec.suppliedPath("test.root");
    }
}
