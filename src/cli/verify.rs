//! `spillway verify`.

use super::human_bytes;
use super::scan::{Depth, scan};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Returns whether all files are whole.
pub(super) fn run(files: &[PathBuf], out: &mut dyn Write) -> io::Result<bool> {
    let mut bad_files = 0;
    for (index, path) in files.iter().enumerate() {
        let label = format!("[{}/{}] {}", index + 1, files.len(), path.display());
        let mut progress = Progress::new(&label, path.metadata().map_or(0, |found| found.len()));
        let scanned = scan(path, Depth::Payloads, &mut |offset| progress.show(offset));
        progress.clear();
        let problems = match scanned {
            Ok(summary) if summary.problems.is_empty() => {
                let (frames, size) =
                    (summary.total().frames + summary.events, human_bytes(summary.file_bytes));
                let freed = match summary.freed.iter().filter(|&&freed| freed).count() {
                    0 => String::new(),
                    count => format!(", {count} subpartitions freed"),
                };
                writeln!(out, "{label}: ok ({frames} frames, {size}{freed})")?;
                continue;
            }
            Ok(summary) => summary.problems,
            Err(problem) => vec![problem],
        };
        bad_files += 1;
        writeln!(out, "{label}: FAILED")?;
        problems.iter().try_for_each(|problem| writeln!(out, "    {problem}"))?;
    }
    writeln!(out, "{} whole, {bad_files} failed", files.len() - bad_files)?;
    Ok(bad_files == 0)
}

/// One line that rewrites itself on a terminal, and an occasional line in a log.
struct Progress<'a> {
    label: &'a str,
    file_bytes: u64,
    is_terminal: bool,
    shown_at: Instant,
}

impl<'a> Progress<'a> {
    fn new(label: &'a str, file_bytes: u64) -> Self {
        Self {
            label,
            file_bytes,
            is_terminal: io::stderr().is_terminal(),
            shown_at: Instant::now(),
        }
    }

    fn show(&mut self, offset: u64) {
        let (pause_millis, end) = if self.is_terminal { (100, '\r') } else { (5000, '\n') };
        if self.shown_at.elapsed() >= Duration::from_millis(pause_millis) {
            self.shown_at = Instant::now();
            let files = self.label.split(' ').next().unwrap_or_default();
            eprint!(
                "{files} {}% of {}{end}",
                100 * offset / self.file_bytes.max(1),
                human_bytes(self.file_bytes)
            );
        }
    }

    fn clear(&self) {
        if self.is_terminal {
            eprint!("\x1b[2K");
        }
    }
}
