# Prints the targets that have a `## text`, grouped by who needs them.
BEGIN {
    FS = ":.*## "
    add("To run Spillway on Flink", "^(demo|jars|portable-jars|cli)$")
    add("To use the library in your own program", "^(library|install|uninstall|install-java)$")
    add("To change Spillway", "^(help|test|test-all|test-java|test-rust|test-plugins|lint|format|header|clean)$")
    # A target that no other group names belongs here.
    add("To test a change in depth", "^$")
    others = groups
    add("To measure", "^(bench|plots)")
    add("To make a release", "^(version|dist|test-dist|test-kubernetes|lint-workflows|deny|compat-.*|test-compat)$")
}

function add(title, names) {
    titles[++groups] = title
    patterns[groups] = names
}

/^[a-z][a-z0-9-]*:.*## / {
    group = others
    for (each = 1; each <= groups; each++) if ($1 ~ patterns[each]) group = each
    lines[group] = lines[group] sprintf("  %-20s %s\n", $1, $2)
}

END {
    for (each = 1; each <= groups; each++) printf "%s%s:\n%s", (each > 1 ? "\n" : ""), titles[each], lines[each]
}
