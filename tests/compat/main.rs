//! The promises of release 0.1.0. Everything in `released/` is that release's own, and never changes.
#![cfg(not(spillway_loom))]

mod api;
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
