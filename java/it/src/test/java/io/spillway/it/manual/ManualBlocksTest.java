package io.spillway.it.manual;

import static org.assertj.core.api.Assertions.assertThat;

import io.spillway.testkit.cluster.Manual;
import io.spillway.testkit.cluster.Manual.Block;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A test takes each block of the manual from its page, or the page says that none does. A page
 * cannot claim a test, because the list of tested blocks comes from the source of the tests.
 */
class ManualBlocksTest {
    private static final Path ROOT = Manual.checkout();

    /** Diagrams, output, and the bytes that the golden tests read from the format's page. */
    private static final Set<String> NOTHING_TO_PASTE =
            Set.of("", "text", "hex", "columns", "records", "letters");

    private static final String UNTESTED = "No test runs";

    /** Each of these gives a page, and a text that picks blocks in it. */
    private static final String JAVA_CALL = "\\bblock\\(\\s*\"([^\"]+\\.md)\",\\s*\"([^\"]+)\"\\)";

    private static final String SHELL_CALL = "manual-block\\.sh (\\S+\\.md) '([^']+)'";
    private static final String SNIPPET = "include_str!\\(\"\\.\\./([^\"]+\\.md)\"\\), \"```(\\w+)";

    private static final Set<Block> TESTED = new HashSet<>();

    /** This also fails if a slow test asks for a block that is gone, or that has got a twin. */
    @BeforeAll
    static void findWhatTheTestsTake() throws IOException {
        List<MatchResult> calls = new ArrayList<>(inSource("java", ".java", JAVA_CALL));
        calls.addAll(inSource("tests", ".sh", SHELL_CALL));
        for (MatchResult call : calls) {
            TESTED.add(Manual.find(call.group(1), call.group(2)));
        }
        for (MatchResult snippet : inSource("tests", "snippets.rs", SNIPPET)) {
            Manual.blocks(snippet.group(1)).stream()
                    .filter(block -> block.language().equals(snippet.group(2)))
                    .forEach(TESTED::add);
        }
    }

    static Stream<String> pages() throws IOException {
        try (Stream<Path> top = Files.list(ROOT);
                Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(top, docs)
                    .map(page -> ROOT.relativize(page).toString())
                    .filter(page -> page.endsWith(".md"))
                    .toList()
                    .stream();
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void eachBlockIsTestedOrSaysThatItIsNot(String page) throws IOException {
        for (Block block : Manual.blocks(page)) {
            if (TESTED.contains(block)) {
                assertThat(block.introduction())
                        .as("a test takes this block of %s:%n%s", page, block.lines())
                        .doesNotContain(UNTESTED);
            } else if (!NOTHING_TO_PASTE.contains(block.language())) {
                assertThat(block.introduction())
                        .as("no test takes this block of %s:%n%s", page, block.lines())
                        .contains(UNTESTED);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("pages")
    void eachLinkHasItsTarget(String page) throws IOException {
        Path from = ROOT.resolve(page);
        for (MatchResult link : matches(Files.readString(from), "]\\(([^):#]*)(?:#([^)]+))?\\)")) {
            Path target = link.group(1).isEmpty() ? from : from.resolveSibling(link.group(1));
            assertThat(target).as("a link in %s", page).exists();
            if (link.group(2) != null) {
                assertThat(matches(Files.readString(target), "(?m)^#+ (.+)"))
                        .as("the headings for %s in %s", link.group(), page)
                        .map(heading -> anchorOf(heading.group(1)))
                        .contains(link.group(2));
            }
        }
    }

    private static String anchorOf(String heading) {
        return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
    }

    /** What is commented out does not count. */
    private static List<MatchResult> inSource(String folder, String ending, String pattern)
            throws IOException {
        List<MatchResult> found = new ArrayList<>();
        try (Stream<Path> files = Files.walk(ROOT.resolve(folder))) {
            for (Path file : files.filter(file -> file.toString().endsWith(ending)).toList()) {
                String code = Files.readString(file).replaceAll("(?m)^ *(//|/?\\*|#).*", "");
                found.addAll(matches(code, pattern));
            }
        }
        return found;
    }

    private static List<MatchResult> matches(String text, String pattern) {
        return Pattern.compile(pattern).matcher(text).results().toList();
    }
}
