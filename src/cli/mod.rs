//! The `spillway` command. It lives in the library to share its file format, and is no public API.

mod inspect;
mod scan;
mod verify;

use crate::layout::FILE_EXTENSION;
use clap::{Parser, Subcommand};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Looks into Spillway's partition files. It only reads, and is safe beside a running TaskManager.
#[derive(Parser)]
#[command(name = "spillway", version, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "Exit status: 0 if every file is whole; 1 if one is damaged, unfinished, \
                          foreign or unreadable; 2 for bad arguments.";

#[derive(Subcommand)]
enum Command {
    /// Show each partition's codecs, ratio, and subpartition sizes
    Inspect {
        /// A partition file, or a directory to search for them
        #[arg(value_name = "FILE|DIR")]
        path: PathBuf,
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
    },
    /// Check and decode every frame, and name the damaged ones
    Verify {
        /// A partition file, or a directory to search for them
        #[arg(value_name = "FILE|DIR")]
        path: PathBuf,
    },
}

/// Runs the command.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let (Command::Inspect { path, .. } | Command::Verify { path }) = &command;
    let files = match partition_files(path) {
        Ok(files) => files,
        Err(error) => {
            eprintln!("spillway: cannot read {}: {error}", path.display());
            return ExitCode::from(2);
        }
    };
    if files.is_empty() {
        eprintln!("spillway: no .{FILE_EXTENSION} files under {}", path.display());
    }
    let out = &mut io::stdout().lock();
    let all_whole = match command {
        Command::Inspect { json, .. } => inspect::run(&files, json, out),
        Command::Verify { .. } => verify::run(&files, out),
    };
    match all_whole.and_then(|whole| out.flush().map(|()| whole)) {
        Ok(true) => return ExitCode::SUCCESS,
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => eprintln!("spillway: {error}"),
        _ => {}
    }
    ExitCode::FAILURE
}

fn partition_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if path.metadata()?.is_dir() {
        search(path, &mut files)?;
    } else {
        files.push(path.to_owned());
    }
    files.sort();
    Ok(files)
}

/// Follows no links. A folder inside that cannot be read is reported, and passed over.
fn search(directory: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in directory.read_dir()? {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() {
            search(&path, files).unwrap_or_else(|error| {
                eprintln!("spillway: skipping {}: {error}", path.display())
            });
        } else if kind.is_file() && path.extension().is_some_and(|found| found == FILE_EXTENSION) {
            files.push(path);
        }
    }
    Ok(())
}

fn human_bytes(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(5);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power as usize];
    format!("{:.*} {unit}", usize::from(power > 0), bytes as f64 / (1u64 << (10 * power)) as f64)
}
