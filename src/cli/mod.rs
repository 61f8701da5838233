//! The `spillway` command. It lives in the library to share its file format, and is no public API.

mod compare;
mod files;
mod inspect;
mod jobs;
mod parts;
mod progress;
#[cfg(test)]
pub(crate) mod released_copies;
mod scan;
mod verify;

pub(crate) use files::Files;
#[cfg(feature = "jni")]
pub(crate) use files::Listed;

use crate::layout::FILE_EXTENSION;
use clap::{Parser, Subcommand};
use files::LocalFiles;
use scan::Depth;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Looks into Spillway's partition files. It only reads, and is safe beside a running TaskManager.
#[derive(Parser)]
#[command(name = "spillway", version = BUILD, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), " (commit ", env!("SPILLWAY_COMMIT"), ")");

const EXIT_CODES: &str = "Exit status: 0 if every file is whole; 1 if one is damaged, unfinished, \
                          foreign or unreadable; 2 for bad arguments.";

const NEEDS_FLINK: &str =
    "this needs Flink's file systems. With Spillway's jar in Flink's lib/, run:
    cd \"$FLINK_HOME\" && java -cp 'lib/*' io.spillway.flink.command.Main";

#[derive(Subcommand)]
enum Command {
    /// Show each partition's owner, codecs, ratio and subpartition sizes, and sums by job
    Inspect {
        /// A partition file, or a directory or URI to search for files and remote copies
        #[arg(value_name = "FILE|DIR")]
        path: PathBuf,
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
        /// Print only the sums by job and vertex, and read only the start of each file
        #[arg(long)]
        jobs: bool,
        /// Encode the records again with LZ4 and with each codec, and print size and time by job
        #[arg(long)]
        compare: bool,
    },
    /// Check and decode every frame, and name the damaged ones
    Verify {
        /// A partition file, or a directory or URI to search for files and remote copies
        #[arg(value_name = "FILE|DIR")]
        path: PathBuf,
    },
}

/// Runs the command.
pub fn main() -> ExitCode {
    run(std::env::args_os().collect(), None).into()
}

/// Returns the exit status. The path among the arguments is on `remote`, if there is that.
pub(crate) fn run(arguments: Vec<OsString>, remote: Option<&dyn Files>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(refusal) => return refusal.print().map_or(1, |()| refusal.exit_code() as u8),
    };
    let (name, path) = match &command {
        Command::Inspect { path, .. } => ("inspect", path),
        Command::Verify { path } => ("verify", path),
    };
    let path = match scheme_of(path) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => Path::new(rest),
        Some((scheme, _)) if remote.is_none() => {
            // Without the rest of the URI, which may hold a secret.
            eprintln!("spillway: {NEEDS_FLINK} {name} {scheme}://...");
            return 2;
        }
        _ => path,
    };
    let files = match files::find(remote.unwrap_or(&LocalFiles), path) {
        Ok(files) => files,
        Err(error) => {
            eprintln!("spillway: cannot read {}: {error}", path.display());
            return 2;
        }
    };
    if files.is_empty() {
        eprintln!("spillway: no .{FILE_EXTENSION} files under {}, and no copies", path.display());
    }
    let out = &mut io::stdout().lock();
    let all_whole = match command {
        Command::Inspect { json, jobs, compare, .. } => {
            let depth = match (compare, jobs) {
                (true, _) => Depth::Codecs,
                (false, true) => Depth::Label,
                (false, false) => Depth::Headers,
            };
            inspect::run(&files, inspect::Style { depth, as_json: json, only_sums: jobs }, out)
        }
        Command::Verify { .. } => verify::run(&files, out),
    };
    match all_whole.and_then(|whole| out.flush().map(|()| whole)) {
        Ok(true) => return 0,
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => eprintln!("spillway: {error}"),
        _ => {}
    }
    1
}

/// The scheme of a URI, and what follows it. As in Flink's paths, nothing is escaped.
fn scheme_of(path: &Path) -> Option<(&str, &str)> {
    let (scheme, rest) = path.to_str()?.split_once(':')?;
    let is_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(|each| each.is_ascii_alphanumeric() || "+.-".contains(each));
    (is_scheme && rest.starts_with('/') && !path.exists())
        .then(|| (scheme, rest.strip_prefix("//").unwrap_or(rest)))
}

fn human_bytes(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(5);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power as usize];
    format!("{:.*} {unit}", usize::from(power > 0), bytes as f64 / (1u64 << (10 * power)) as f64)
}
