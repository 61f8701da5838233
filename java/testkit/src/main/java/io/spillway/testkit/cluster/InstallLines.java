package io.spillway.testkit.cluster;

import com.google.common.base.Preconditions;
import io.spillway.testkit.jobs.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What people paste into {@code config.yaml}: the first {@code yaml} block of a page. */
public final class InstallLines {
    private static final Pattern BLOCK = Pattern.compile("(?s)```yaml\n(.*?)```");
    private static final Pattern OPTION = Pattern.compile("([\\w.-]+): (.+)");

    private InstallLines() {}

    public static Settings of(Path page) throws IOException {
        Matcher block = BLOCK.matcher(Files.readString(page));
        Preconditions.checkArgument(block.find(), "%s has no yaml block", page);
        Settings settings = Settings.DEFAULTS;
        for (String line : block.group(1).lines().toList()) {
            if (!line.isEmpty() && !line.startsWith("#")) {
                Matcher option = OPTION.matcher(line);
                Preconditions.checkArgument(option.matches(), "Not a flat option: %s", line);
                settings = settings.with(option.group(1), option.group(2));
            }
        }
        return settings;
    }
}
