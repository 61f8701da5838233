//! Gives the shared library its soname, and generates the C header into `OUT_DIR`.

use std::env;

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
    #[cfg(feature = "c-api")]
    generate_header();
}

#[cfg(feature = "c-api")]
fn generate_header() {
    println!("cargo::rerun-if-changed=cbindgen.toml");
    println!("cargo::rerun-if-changed=src/ffi/c");
    let config = cbindgen::Config::from_file("cbindgen.toml").expect("cbindgen.toml is valid");
    let out_dir = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/ffi/c/mod.rs")
        .generate()
        .expect("cbindgen can parse src/ffi/c")
        .write_to_file(std::path::Path::new(&out_dir).join("spillway.h"));
}
