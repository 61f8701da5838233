//! What a store's files share: directories, the quota, descriptors and the janitor.

use super::directories::Directory;
use super::janitor::Janitor;
use super::{Disk, DiskFile, random_id, uninterrupted};
use crate::error::{Error, ErrorKind, Result, error, is_out_of_space};
use crate::layout::FILE_EXTENSION;
use crate::stats::Counters;
use rustix::process::{Resource, getrlimit};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub(crate) struct Volume {
    pub(crate) janitor: Janitor,
    pub(crate) counters: Counters,
    disk: Box<dyn Disk>,
    directories: Vec<Directory>,
    next_directory: AtomicUsize,
    max_bytes: u64,
    /// Past this many, a file is open only for one read at a time.
    max_open_files: u64,
    can_punch: OnceLock<bool>,
}

/// Where a partition's file is.
pub(super) struct Location {
    pub(super) path: PathBuf,
    directory: usize,
}

/// A descriptor. The janitor closes it, because the last close of a deleted file frees its blocks,
/// which is slow.
pub(crate) struct OpenFile {
    file: Option<Box<dyn DiskFile>>,
    volume: Arc<Volume>,
}

impl Volume {
    pub(crate) fn open(
        disk: Box<dyn Disk>,
        roots: &[PathBuf],
        max_bytes: Option<u64>,
    ) -> Result<Arc<Self>> {
        // Absolute, so that neither a change of directory nor a reader of a message is misled.
        let absolute = |root: &PathBuf| std::path::absolute(root).unwrap_or_else(|_| root.clone());
        let volume = Self {
            janitor: Janitor::default(),
            counters: Counters::default(),
            disk,
            directories: roots.iter().map(absolute).map(Directory::new).collect(),
            next_directory: AtomicUsize::new(0),
            max_bytes: max_bytes.unwrap_or(u64::MAX),
            max_open_files: getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4,
            can_punch: OnceLock::new(),
        };
        let mut failures = Vec::new();
        for directory in &volume.directories {
            directory.remove_orphans();
            if let Err(cause) = directory.folder() {
                directory.note_failure();
                failures.push(Error::io("make a folder in", directory.root(), &cause));
            }
        }
        if failures.len() == roots.len() {
            let failures: Vec<_> = failures.iter().map(Error::to_string).collect();
            return Err(error!(ErrorKind::Io, "no usable directory: {}", failures.join("; ")));
        }
        failures.iter().for_each(|failure| log::warn!("{failure}"));
        Ok(Arc::new(volume))
    }

    pub(crate) fn close(&self) {
        self.janitor.close();
        self.directories.iter().for_each(Directory::close);
    }

    /// Makes a file in the next directory that works, trying the healthy ones first.
    pub(super) fn create(self: &Arc<Self>, id: u64) -> Result<(Location, OpenFile)> {
        let (mut healthy, mut others): (Vec<_>, Vec<_>) =
            (0..self.directories.len()).partition(|&index| self.directories[index].is_healthy());
        let turn = self.next_directory.fetch_add(1, Relaxed);
        for group in [&mut healthy, &mut others] {
            let first = turn.checked_rem(group.len()).unwrap_or(0);
            group.rotate_left(first);
        }
        let mut failures = Vec::new();
        for index in healthy.into_iter().chain(others) {
            match self.create_in(index, id) {
                Ok(created) => {
                    failures.iter().for_each(|failure| log::warn!("{failure}"));
                    return Ok(created);
                }
                Err(cause) => {
                    let root = self.directories[index].root();
                    failures.push(self.write_failure(index, "create a file in", root, &cause));
                }
            }
        }
        let last = failures.pop().expect("a store has a directory");
        failures.iter().for_each(|failure| log::warn!("{failure}"));
        Err(last)
    }

    fn create_in(self: &Arc<Self>, directory: usize, id: u64) -> io::Result<(Location, OpenFile)> {
        let folder = self.directories[directory].folder()?;
        let path = folder.join(format!("{id:016x}.{FILE_EXTENSION}"));
        let file = self.needing_space(|| self.counted(|| self.disk.create(&path)))?;
        Ok((Location { path, directory }, file))
    }

    /// Files that are released but not yet deleted must not fail a writer.
    pub(super) fn needing_space<T>(&self, call: impl Fn() -> io::Result<T>) -> io::Result<T> {
        match call() {
            Err(cause) if is_out_of_space(&cause) => {
                self.janitor.drain();
                call()
            }
            result => result,
        }
    }

    pub(super) fn reopen(self: &Arc<Self>, location: &Location) -> io::Result<OpenFile> {
        self.counted(|| self.disk.open(&location.path))
    }

    fn counted(
        self: &Arc<Self>,
        open: impl FnMut() -> io::Result<Box<dyn DiskFile>>,
    ) -> io::Result<OpenFile> {
        if !self.has_spare_descriptors() {
            // Some of them may only be waiting for their close.
            self.janitor.drain();
        }
        let file = Some(uninterrupted(open)?);
        self.counters.open_files.add(1);
        Ok(OpenFile { file, volume: self.clone() })
    }

    pub(super) fn has_spare_descriptors(&self) -> bool {
        self.counters.open_files.get() <= self.max_open_files
    }

    pub(super) fn remove(&self, location: &Location) {
        match uninterrupted(|| self.disk.remove(&location.path)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                log::warn!("{}", Error::io("delete", &location.path, &cause));
            }
            _ => {}
        }
    }

    /// Counts bytes against the quota before they are written.
    pub(super) fn reserve(&self, bytes: u64, location: &Location) -> Result<()> {
        let in_use = &self.counters.disk_bytes_in_use;
        if !in_use.add_within(bytes, self.max_bytes) {
            // As in `needing_space`.
            self.janitor.drain();
            if !in_use.add_within(bytes, self.max_bytes) {
                return Err(error!(
                    ErrorKind::DiskFull,
                    "cannot write {bytes} more bytes to {}: the store holds {} bytes, and its \
                     quota is {} bytes",
                    location.path.display(),
                    in_use.get(),
                    self.max_bytes
                ));
            }
        }
        Ok(())
    }

    pub(super) fn failed_write(&self, location: &Location, cause: &io::Error) -> Error {
        self.write_failure(location.directory, "write", &location.path, cause)
    }

    fn write_failure(
        &self,
        directory: usize,
        action: &str,
        path: &Path,
        cause: &io::Error,
    ) -> Error {
        self.directories[directory].note_failure();
        let failure = Error::io(action, path, cause);
        let held = self.counters.disk_bytes_in_use.get();
        error!(failure.kind(), "{failure}; the store holds {held} bytes")
    }

    /// Whether every usable directory can punch holes. The first call tries it.
    pub(crate) fn can_punch_holes(self: &Arc<Self>) -> bool {
        if let Some(&known) = self.can_punch.get() {
            return known;
        }
        let declines = |directory: usize| {
            let Ok((location, file)) = self.create_in(directory, random_id()) else { return false };
            let punched = uninterrupted(|| file.punch_hole(0..1));
            self.remove(&location);
            punched.is_err_and(|error| error.kind() == io::ErrorKind::Unsupported)
        };
        let declining = (0..self.directories.len()).find(|&directory| declines(directory));
        if self.can_punch.set(declining.is_none()).is_ok()
            && let Some(directory) = declining
        {
            log::warn!(
                "the file system of {} cannot punch holes, so the release policy `incremental` \
                 acts as `consumed`",
                self.directories[directory].root().display()
            );
        }
        declining.is_none()
    }
}

impl std::ops::Deref for OpenFile {
    type Target = dyn DiskFile;

    fn deref(&self) -> &Self::Target {
        self.file.as_deref().expect("open until dropped")
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let (file, volume) = (self.file.take(), self.volume.clone());
        // Or a backlog of punches, which each open their file, would use up all descriptors.
        self.volume.janitor.submit_or_run(move || {
            drop(file);
            volume.counters.open_files.subtract(1);
        });
    }
}
