//! `spillway verify`.

use super::files::Stored;
use super::human_bytes;
use super::progress::Progress;
use super::scan::{Depth, scan};
use std::io::{self, Write};

/// Returns whether all files are whole.
pub(super) fn run(files: &[Stored], out: &mut dyn Write) -> io::Result<bool> {
    let (mut bad_files, mut progress) = (0, Progress::new(files));
    for (index, file) in files.iter().enumerate() {
        let label = format!("[{}/{}] {}", index + 1, files.len(), file.whole.path.display());
        let problems = match scan(file, Depth::Payloads, &mut progress) {
            Ok(summary)
                if summary.problems.is_empty() && summary.encrypted_subpartitions.is_some() =>
            {
                writeln!(out, "{label}: ok (encrypted, {})", human_bytes(summary.file_bytes))?;
                continue;
            }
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
