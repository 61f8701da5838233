//! One partition's file: made at the first write, and kept open while descriptors are to spare.

mod space;

pub(crate) use space::Need;

use super::descriptors::{OpenFile, Ticket};
use super::directory::Directory;
use super::expendables::Rank;
use super::{Access, Storage};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::frame::Flaw;
use crate::layout::FILE_EXTENSION;
use crate::limits::MAX_PARTITION_BYTES;
use crate::stats::Counters;
use crate::sync::Mutex;
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

/// A disk reads a file up to this long in about the time of a few of its small parts.
const SMALL_FILE_BYTES: u64 = 2 << 20;
/// For what is no partition, and what the command therefore passes over.
const STASH_EXTENSION: &str = "fetched";

pub(crate) struct PartitionFile {
    pub(crate) id: u64,
    storage: Arc<Storage>,
    need: Need,
    location: OnceLock<Location>,
    state: Mutex<State>,
}

struct Location {
    path: PathBuf,
    directory: Arc<Directory>,
}

#[derive(Default)]
struct State {
    /// Callers hold this for one call at a time, so that nobody but the kernel can pin the file.
    open: Weak<OpenFile>,
    /// Keeps the file open while it has users.
    in_use: Option<Arc<OpenFile>>,
    /// Its place among the idle files while it has none.
    idle: Ticket,
    /// The writer and the views.
    users: usize,
    /// What the file counts for in the quota.
    bytes: u64,
    refused_bytes: u64,
    expendable: Option<Rank>,
    was_prefetched: bool,
    is_given_up: bool,
    removed: bool,
}

impl PartitionFile {
    pub(crate) fn new(id: u64, storage: Arc<Storage>, need: Need) -> Self {
        Self { id, storage, need, location: OnceLock::new(), state: Mutex::default() }
    }

    pub(crate) fn counters(&self) -> &Arc<Counters> {
        &self.storage.counters
    }

    /// What the file holds, if no write is under way and no hole is punched.
    #[cfg(feature = "jni")]
    pub(crate) fn bytes(&self) -> u64 {
        self.state.lock().bytes
    }

    /// Which of the store's directories holds the file, once that is made.
    pub(crate) fn directory_number(&self) -> usize {
        self.location().directory.number
    }

    pub(crate) fn add_user(&self) {
        let mut state = self.state.lock();
        state.users += 1;
        state.in_use = self.let_go(&mut state);
    }

    pub(crate) fn remove_user(&self) {
        let mut state = self.state.lock();
        state.users -= 1;
        let _closed_outside_the_lock =
            state.in_use.take().and_then(|file| self.hold(&mut state, file));
        drop(state);
    }

    /// Keeps `file` open. Returns any other that has to close for this.
    fn hold(&self, state: &mut State, file: Arc<OpenFile>) -> Option<Arc<OpenFile>> {
        if state.users > 0 {
            return state.in_use.replace(file);
        }
        let displaced;
        (state.idle, displaced) = self.storage.descriptors.keep(file);
        displaced
    }

    fn let_go(&self, state: &mut State) -> Option<Arc<OpenFile>> {
        let idle = std::mem::take(&mut state.idle);
        state.in_use.take().or_else(|| self.storage.descriptors.take_back(idle))
    }

    /// The descriptor, if the file is open. This never waits for the disk.
    pub(crate) fn if_open(&self) -> Option<Arc<OpenFile>> {
        self.state.lock().open.upgrade()
    }

    /// A descriptor to read from, for which the file is opened if need be.
    pub(crate) fn open(&self) -> Result<Arc<OpenFile>> {
        self.open_for(Access::Read)
    }

    fn open_for(&self, access: Access) -> Result<Arc<OpenFile>> {
        let state = self.state.lock();
        self.check_present(&state)?;
        let open = state.open.upgrade();
        drop(state);
        if let Some(file) = open.filter(|file| file.access >= access) {
            return Ok(file);
        }
        let (made, file) = match self.location.get() {
            // Only the writer gets here, since views need a finished file.
            None => self.create().map(|(made, file)| (Some(made), file))?,
            Some(location) => (None, self.reopen(location, access)?),
        };
        let file = Arc::new(file);
        let mut state = self.state.lock();
        if let Err(removed) = self.check_present(&state) {
            drop(state);
            if let Some(Location { path, directory }) = made {
                directory.delete(path, 0);
            }
            return Err(removed);
        }
        let keep = made.is_some() || self.storage.descriptors.are_within_budget();
        if let Some(made) = made {
            self.location.get_or_init(|| made);
        }
        let _closed_outside_the_lock = keep.then(|| {
            state.open = Arc::downgrade(&file);
            (self.let_go(&mut state), self.hold(&mut state, file.clone()))
        });
        drop(state);
        Ok(file)
    }

    fn create(&self) -> Result<(Location, OpenFile)> {
        let extension = if self.need == Need::May { STASH_EXTENSION } else { FILE_EXTENSION };
        let name = format!("{:016x}.{extension}", self.id);
        self.storage.directories.place(self.need, |directory| {
            self.storage.descriptors.make_room(directory);
            let (path, file) =
                self.needing_space(directory, || directory.create(&name)).map_err(|cause| {
                    self.write_failure(directory, "create a file in", directory.root(), &cause)
                })?;
            let file = OpenFile::new(file, directory.clone(), Access::Write);
            directory.probe_unless_known();
            Ok((Location { path, directory: directory.clone() }, file))
        })
    }

    fn reopen(&self, Location { path, directory }: &Location, access: Access) -> Result<OpenFile> {
        self.storage.descriptors.make_room(directory);
        let file = directory.open(path, access).map_err(|cause| match access {
            Access::Read => self.read_failure(0, &cause),
            Access::Write => Error::io("write", path, &cause),
        })?;
        Ok(OpenFile::new(file, directory.clone(), access))
    }

    fn check_present(&self, state: &State) -> Result<()> {
        ensure!(!state.removed, Released, "partition {:016x} was released", self.id);
        Ok(())
    }

    /// Has the janitor delete and close the file. A call in the kernel keeps it for that call.
    pub(crate) fn remove(&self) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.removed, true) {
            return;
        }
        state.expendable.take().inspect(|&rank| self.storage.expendables.forget(rank));
        state.open = Weak::new();
        let (open, bytes) = (self.let_go(&mut state), std::mem::take(&mut state.bytes));
        drop(state);
        if let Some(location) = self.location.get() {
            let (path, directory) = (location.path.clone(), location.directory.clone());
            self.defer(move || {
                directory.delete(path, bytes);
                drop(open);
            });
        }
    }

    /// Leaves slow work on this file to its directory's janitor. With no file, nothing is slow.
    pub(crate) fn defer(&self, task: impl FnOnce() + Send + 'static) {
        match self.location.get() {
            Some(location) => location.directory.janitor.submit(task),
            None => task(),
        }
    }

    pub(crate) fn check_length(bytes: u64) -> Result<()> {
        ensure!(
            bytes <= MAX_PARTITION_BYTES,
            LimitExceeded,
            "a partition holds at most {MAX_PARTITION_BYTES} bytes"
        );
        Ok(())
    }

    /// Writes bytes that the file did not hold before.
    pub(crate) fn write_new(&self, buffers: &mut [IoSlice<'_>], offset: u64) -> Result<()> {
        self.append(buffers, offset, self.need)
    }

    /// The same, but it may take the space that is otherwise left to others on the disk.
    #[cfg(feature = "jni")]
    pub(crate) fn write_into_reserve(
        &self,
        buffers: &mut [IoSlice<'_>],
        offset: u64,
    ) -> Result<()> {
        self.append(buffers, offset, Need::Must)
    }

    fn append(&self, buffers: &mut [IoSlice<'_>], offset: u64, need: Need) -> Result<()> {
        let bytes: u64 = buffers.iter().map(|buffer| buffer.len() as u64).sum();
        Self::check_length(offset + bytes)?;
        self.claim(bytes, need)?;
        // A partition with a copy tries a failed write again, and must not count it twice.
        self.overwrite(buffers, offset).inspect_err(|_| self.give_back(bytes))?;
        self.counters().stored_bytes_written.add(bytes);
        Ok(())
    }

    pub(crate) fn overwrite(&self, mut buffers: &mut [IoSlice<'_>], mut offset: u64) -> Result<()> {
        IoSlice::advance_slices(&mut buffers, 0);
        while !buffers.is_empty() {
            let file = self.open_for(Access::Write)?;
            let Location { path, directory } = self.location();
            let written = self
                .needing_space(directory, || file.write_at(buffers, offset))
                .and_then(|written| {
                    if written > 0 { Ok(written) } else { Err(io::ErrorKind::WriteZero.into()) }
                })
                .map_err(|cause| self.write_failure(directory, "write", path, &cause))?;
            IoSlice::advance_slices(&mut buffers, written);
            offset += written as u64;
        }
        Ok(())
    }

    /// Fills `buffers`, waiting for the disk.
    pub(crate) fn read(
        &self,
        file: &OpenFile,
        mut buffers: &mut [IoSliceMut<'_>],
        mut offset: u64,
    ) -> Result<()> {
        IoSliceMut::advance_slices(&mut buffers, 0);
        while !buffers.is_empty() {
            self.check_present(&self.state.lock())?;
            let result = file.read_at(buffers, offset);
            let count = result.map_err(|cause| self.read_failure(offset, &cause))?;
            if count == 0 {
                return Err(self.damage(offset, Flaw::Damage("the file is cut short")));
            }
            IoSliceMut::advance_slices(&mut buffers, count);
            offset += count as u64;
        }
        Ok(())
    }

    /// Has a small file read whole, which spares each of its other views a read of the disk. It
    /// does so once, or a page cache that is too small would fetch all of it for every part.
    pub(crate) fn prefetch_if_small(&self) {
        let mut state = self.state.lock();
        let is_due = state.bytes <= SMALL_FILE_BYTES && !state.was_prefetched;
        state.was_prefetched |= is_due;
        drop(state);
        if is_due {
            // It is only advice. The read that follows meets any real failure, and reports it.
            _ = self.open().map(|file| file.prefetch(SMALL_FILE_BYTES));
        }
    }

    /// The size of the blocks that a hole frees.
    pub(crate) fn block_bytes(&self) -> Result<u64> {
        self.open()?.block_bytes().map_err(|cause| Error::io("examine", self.path(), &cause))
    }

    pub(crate) fn punch_hole(&self, range: Range<u64>) -> Result<()> {
        let punched = self.open_for(Access::Write)?.punch_hole(range.clone());
        punched.map_err(|cause| Error::io("punch a hole in", self.path(), &cause))?;
        let mut state = self.state.lock();
        let freed = (range.end - range.start).min(state.bytes);
        state.bytes -= freed;
        self.counters().disk_bytes_in_use.subtract(freed);
        self.counters().bytes_freed_early.add(freed);
        Ok(())
    }

    pub(crate) fn damage(&self, offset: u64, flaw: Flaw) -> Error {
        flaw.found_in(format_args!("{} at offset {offset}", self.path().display()))
    }

    fn read_failure(&self, offset: u64, cause: &io::Error) -> Error {
        if cause.kind() == io::ErrorKind::NotFound {
            return self.damage(offset, Flaw::Damage("the file is missing"));
        }
        error!(ErrorKind::Io, "cannot read {} at offset {offset}: {cause}", self.path().display())
    }

    fn location(&self) -> &Location {
        self.location.get().expect("the file has been made")
    }

    pub(crate) fn path(&self) -> &Path {
        &self.location().path
    }
}
