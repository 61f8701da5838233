//! Open files, their budget, and the idle ones that are kept for the next view.

use super::directory::Directory;
use super::{Access, Disk, DiskFile};
use crate::stats::Counters;
use crate::sync::Mutex;
use std::collections::BTreeMap;
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::sync::Arc;

pub(super) struct Descriptors {
    disk: Arc<dyn Disk>,
    counters: Arc<Counters>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// The longest idle comes first.
    files: BTreeMap<Ticket, Arc<OpenFile>>,
    last_ticket: Ticket,
}

/// Names an idle file. No file has the default one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(u64);

impl Descriptors {
    pub(super) fn new(disk: Arc<dyn Disk>, counters: Arc<Counters>) -> Self {
        Self { disk, counters, idle: Mutex::default() }
    }

    /// If not, a file is open only for its writer, or for one read at a time.
    pub(super) fn are_within_budget(&self) -> bool {
        self.counters.open_files.get() <= self.disk.max_open_files()
    }

    /// For a caller that is about to open a file in `directory`.
    pub(super) fn make_room(&self, directory: &Directory) {
        // Well before the budget is reached, since the close takes a while.
        if self.counters.open_files.get() >= self.disk.max_open_files() / 4 * 3 {
            let longest_idle = self.idle.lock().files.pop_first();
            drop(longest_idle);
        }
        if !self.are_within_budget() {
            // Some of them may only be waiting for their close.
            directory.janitor.drain();
        }
    }

    /// Keeps a file that nobody uses open. Also returns any file that has to close for this.
    pub(super) fn keep(&self, file: Arc<OpenFile>) -> (Ticket, Option<Arc<OpenFile>>) {
        let mut idle = self.idle.lock();
        idle.last_ticket.0 += 1;
        let ticket = idle.last_ticket;
        idle.files.insert(ticket, file);
        let is_too_many =
            idle.files.len() > self.disk.max_idle_files() || !self.are_within_budget();
        (ticket, is_too_many.then(|| idle.files.pop_first()).flatten().map(|(_, file)| file))
    }

    pub(super) fn take_back(&self, ticket: Ticket) -> Option<Arc<OpenFile>> {
        if ticket == Ticket::default() { None } else { self.idle.lock().files.remove(&ticket) }
    }
}

/// A descriptor. The janitor closes it, because the last close of a deleted file frees its blocks,
/// which is slow.
pub(crate) struct OpenFile {
    file: Option<Box<dyn DiskFile>>,
    directory: Arc<Directory>,
    pub(super) access: Access,
}

impl OpenFile {
    pub(super) fn new(file: Box<dyn DiskFile>, directory: Arc<Directory>, access: Access) -> Self {
        directory.counters.open_files.add(1);
        Self { file: Some(file), directory, access }
    }

    fn file(&self) -> &dyn DiskFile {
        self.file.as_deref().expect("open until dropped")
    }

    /// Reads what the page cache has. An error means no more than "not without waiting".
    pub(crate) fn read_cached_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if self.directory.support().is_some_and(|support| support.cached_reads.is_err()) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        self.file().read_cached_at(buffer, offset)
    }

    pub(super) fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        self.timed(|| self.file().read_at(buffers, offset))
    }

    pub(super) fn prefetch(&self, bytes: u64) -> io::Result<()> {
        self.directory.call(|| self.file().prefetch(bytes))
    }

    pub(super) fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        self.timed(|| self.file().write_at(buffers, offset))
    }

    pub(super) fn punch_hole(&self, range: Range<u64>) -> io::Result<()> {
        self.directory.call(|| self.file().punch_hole(range.clone()))
    }

    pub(super) fn block_bytes(&self) -> io::Result<u64> {
        self.directory.call(|| self.file().block_bytes())
    }

    fn timed(&self, call: impl FnMut() -> io::Result<usize>) -> io::Result<usize> {
        self.directory.counters.disk_wait_nanos.time(|| self.directory.call(call))
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let (file, directory) = (self.file.take(), self.directory.clone());
        // Or a backlog of punches, which each open their file, would use up all descriptors.
        self.directory.janitor.submit_or_run(move || {
            directory.health.watch(|| drop(file));
            directory.counters.open_files.subtract(1);
        });
    }
}
