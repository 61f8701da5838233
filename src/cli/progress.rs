//! Shows how far a long run is: one line that rewrites itself on a terminal, or a rare one in a log.

use super::files::Stored;
use super::human_bytes;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

pub(super) struct Progress {
    files: usize,
    all_bytes: u64,
    files_done: usize,
    bytes_done: u64,
    is_terminal: bool,
    is_on_screen: bool,
    shown_at: Instant,
}

impl Progress {
    pub(super) fn new(files: &[Stored]) -> Self {
        Self {
            files: files.len(),
            all_bytes: files.iter().map(|file| file.whole.bytes).sum(),
            files_done: 0,
            bytes_done: 0,
            is_terminal: io::stderr().is_terminal(),
            is_on_screen: false,
            shown_at: Instant::now(),
        }
    }

    /// Takes how much of the present file is done.
    pub(super) fn show(&mut self, bytes: u64) {
        let (pause_millis, end) = if self.is_terminal { (100, '\r') } else { (5000, '\n') };
        if self.shown_at.elapsed() >= Duration::from_millis(pause_millis) {
            (self.shown_at, self.is_on_screen) = (Instant::now(), self.is_terminal);
            let percent = (100 * (self.bytes_done + bytes) / self.all_bytes.max(1)).min(100);
            let (file, size) = (self.files_done + 1, human_bytes(self.all_bytes));
            eprint!("[{file}/{}] {percent}% of {size}{end}", self.files);
        }
    }

    /// Leaves the line free for what is printed about the file.
    pub(super) fn finish(&mut self, file: &Stored) {
        self.files_done += 1;
        self.bytes_done += file.whole.bytes;
        if std::mem::take(&mut self.is_on_screen) {
            eprint!("\x1b[2K");
        }
    }
}
