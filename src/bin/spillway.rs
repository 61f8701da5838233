//! The `spillway` command: looks into partition files.

fn main() -> std::process::ExitCode {
    spillway::cli::main()
}
