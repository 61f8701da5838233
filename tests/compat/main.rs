//! What the releases promised. The header, examples and files in `released/` are their own.
#![cfg(not(spillway_loom))]

// Some of its fields serve only the program that wrote the files.
#[allow(dead_code)]
mod cases;
#[cfg(feature = "cli")]
mod command;
mod files;
mod header;

use std::path::{Path, PathBuf};

fn released(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compat/released").join(path)
}
