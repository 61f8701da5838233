//! Gives the library its soname and its commit, and generates the C header into `OUT_DIR`.

use std::process::Command;
use std::{env, fs};

/// Changes only if a program built against an older header would break.
const SONAME: &str = "libspillway.so.0";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Not `rustc-link-arg-cdylib`, which Cargo also applies to the libraries of dependents.
        println!("cargo::rustc-link-arg=-Wl,-soname,{SONAME}");
        // A thread that has called the library runs its destructors on exit, even after `dlclose`.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    }
    record_commit();
    #[cfg(feature = "c-api")]
    generate_header();
}

/// The commit is looked up when the source has changed, so a commit alone rebuilds nothing. What is
/// built to be shipped gets today's commit in `SPILLWAY_COMMIT`.
fn record_commit() {
    println!("cargo::rerun-if-env-changed=SPILLWAY_COMMIT");
    println!("cargo::rerun-if-changed=Cargo.toml");
    for entry in fs::read_dir("src").expect("the package has src").flatten() {
        if entry.file_name() != "tests" {
            println!("cargo::rerun-if-changed={}", entry.path().display());
        }
    }
    let commit = env::var("SPILLWAY_COMMIT").ok().or_else(|| {
        let script = Command::new("sh").arg("make/commit.sh").output().ok()?;
        String::from_utf8(script.stdout).ok().filter(|_| script.status.success())
    });
    println!("cargo::rustc-env=SPILLWAY_COMMIT={}", commit.as_deref().unwrap_or("unknown").trim());
}

#[cfg(feature = "c-api")]
fn generate_header() {
    println!("cargo::rerun-if-changed=cbindgen.toml");
    let config = cbindgen::Config::from_file("cbindgen.toml").expect("cbindgen.toml is valid");
    let out_dir = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/ffi/c/mod.rs")
        .generate()
        .expect("cbindgen can parse src/ffi/c")
        .write_to_file(std::path::Path::new(&out_dir).join("spillway.h"));
}
