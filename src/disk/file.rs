//! One partition's file: made at the first write, and open only while somebody uses it.

use super::uninterrupted;
use super::volume::{Location, OpenFile, Volume};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::frame::Flaw;
use crate::limits::MAX_PARTITION_BYTES;
use crate::sync::Mutex;
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

pub(crate) struct PartitionFile {
    pub(crate) id: u64,
    pub(crate) volume: Arc<Volume>,
    location: OnceLock<Location>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Callers clone this for one call at a time, so that nobody but the kernel can pin the file.
    open: Option<Arc<OpenFile>>,
    /// The writer and the views.
    users: usize,
    /// What the file counts for in the quota.
    bytes: u64,
    removed: bool,
}

impl PartitionFile {
    pub(crate) fn new(id: u64, volume: Arc<Volume>) -> Self {
        Self { id, volume, location: OnceLock::new(), state: Mutex::default() }
    }

    pub(crate) fn add_user(&self) {
        self.state.lock().users += 1;
    }

    pub(crate) fn remove_user(&self) {
        let mut state = self.state.lock();
        state.users -= 1;
        let _closed_outside_the_lock = if state.users == 0 { state.open.take() } else { None };
        drop(state);
    }

    /// The descriptor, if the file is open. This never waits for the disk.
    pub(crate) fn if_open(&self) -> Option<Arc<OpenFile>> {
        self.state.lock().open.clone()
    }

    /// The descriptor, for which the file is opened, or made, if need be.
    pub(crate) fn open(&self) -> Result<Arc<OpenFile>> {
        let state = self.state.lock();
        self.check_present(&state)?;
        if let Some(file) = &state.open {
            return Ok(file.clone());
        }
        drop(state);
        let (made, file) = match self.location.get() {
            // Only the writer gets here, since views need a finished file.
            None => self.volume.create(self.id).map(|(made, file)| (Some(made), file))?,
            Some(location) => {
                (None, self.volume.reopen(location).map_err(|cause| self.read_failure(0, &cause))?)
            }
        };
        let file = Arc::new(file);
        let mut state = self.state.lock();
        if let Err(removed) = self.check_present(&state) {
            drop(state);
            made.inspect(|location| self.volume.remove(location));
            return Err(removed);
        }
        let keep = made.is_some() || self.volume.has_spare_descriptors();
        if let Some(made) = made {
            self.location.get_or_init(|| made);
        }
        if keep && state.users > 0 && state.open.is_none() {
            state.open = Some(file.clone());
        }
        drop(state);
        Ok(file)
    }

    fn check_present(&self, state: &State) -> Result<()> {
        ensure!(!state.removed, Released, "partition {:016x} was released", self.id);
        Ok(())
    }

    /// Has the janitor delete and close the file. A call in the kernel keeps it for that call.
    pub(crate) fn remove(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.removed = true;
        let (open, bytes) = (state.open.take(), std::mem::take(&mut state.bytes));
        drop(state);
        let this = self.clone();
        self.volume.janitor.submit(move || {
            this.location.get().inspect(|location| this.volume.remove(location));
            drop(open);
            // Behind any close that a reader has queued, which is what frees the blocks.
            let volume = this.volume.clone();
            this.volume.janitor.submit(move || volume.counters.disk_bytes_in_use.subtract(bytes));
        });
    }

    /// Writes bytes that the file did not hold before.
    pub(crate) fn write_new(&self, buffers: &mut [IoSlice<'_>], offset: u64) -> Result<()> {
        let bytes: u64 = buffers.iter().map(|buffer| buffer.len() as u64).sum();
        ensure!(
            offset + bytes <= MAX_PARTITION_BYTES,
            LimitExceeded,
            "a partition holds at most {MAX_PARTITION_BYTES} bytes"
        );
        drop(self.open()?);
        self.volume.reserve(bytes, self.location())?;
        let mut state = self.state.lock();
        if let Err(removed) = self.check_present(&state) {
            self.volume.counters.disk_bytes_in_use.subtract(bytes);
            return Err(removed);
        }
        state.bytes += bytes;
        drop(state);
        self.overwrite(buffers, offset)?;
        self.volume.counters.stored_bytes_written.add(bytes);
        Ok(())
    }

    pub(crate) fn overwrite(&self, mut buffers: &mut [IoSlice<'_>], mut offset: u64) -> Result<()> {
        IoSlice::advance_slices(&mut buffers, 0);
        while !buffers.is_empty() {
            let file = self.open()?;
            let write = || uninterrupted(|| file.write_at(buffers, offset));
            let written = self
                .volume
                .needing_space(|| self.volume.counters.disk_wait_nanos.time(write))
                .and_then(|written| {
                    if written > 0 { Ok(written) } else { Err(io::ErrorKind::WriteZero.into()) }
                })
                .map_err(|cause| self.volume.failed_write(self.location(), &cause))?;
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
            let read = || uninterrupted(|| file.read_at(buffers, offset));
            let result = self.volume.counters.disk_wait_nanos.time(read);
            let count = result.map_err(|cause| self.read_failure(offset, &cause))?;
            if count == 0 {
                return Err(self.damage(offset, Flaw::Damage("the file is cut short")));
            }
            IoSliceMut::advance_slices(&mut buffers, count);
            offset += count as u64;
        }
        Ok(())
    }

    pub(crate) fn punch_hole(&self, file: &OpenFile, range: Range<u64>) -> Result<()> {
        uninterrupted(|| file.punch_hole(range.clone()))
            .map_err(|cause| Error::io("punch a hole in", self.path(), &cause))?;
        let mut state = self.state.lock();
        let freed = (range.end - range.start).min(state.bytes);
        state.bytes -= freed;
        self.volume.counters.disk_bytes_in_use.subtract(freed);
        self.volume.counters.bytes_freed_early.add(freed);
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
