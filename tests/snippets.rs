//! The manual's code comes from the examples, which the tests run.

#[test]
fn every_line_of_a_snippet_is_in_its_example() {
    let pages = [
        (include_str!("../README.md"), "```rust\n", include_str!("../examples/release.rs")),
        (include_str!("../docs/c.md"), "```c\n", include_str!("../examples/release.c")),
        (include_str!("../docs/java.md"), "```java\n", include_str!("../examples/Release.java")),
    ];
    for (page, fence, example) in pages {
        let snippets = page.split(fence).skip(1).flat_map(|rest| rest.split("```").next());
        let lines: Vec<_> = snippets.flat_map(str::lines).map(str::trim).collect();
        assert!(!lines.is_empty(), "no {fence}");
        for line in lines {
            assert!(example.lines().any(|known| known.trim() == line), "{line}");
        }
    }
}
