//! One configured directory. It has a janitor of its own, so that its hang holds up no other.

use super::folder::{Folder, remove_orphans};
use super::health::Health;
use super::janitor::Janitor;
use super::probe::{Support, probe};
use super::{Access, Disk, DiskFile, random_id, uninterrupted};
use crate::error::Error;
use crate::stats::Counters;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(super) struct Directory {
    /// Its place among the store's directories.
    pub(super) number: usize,
    pub(super) janitor: Janitor,
    pub(super) health: Health,
    pub(super) counters: Arc<Counters>,
    folder: Folder,
    disk: Arc<dyn Disk>,
    support: OnceLock<Support>,
}

impl Directory {
    pub(super) fn new(
        number: usize,
        root: &Path,
        disk: Arc<dyn Disk>,
        counters: Arc<Counters>,
    ) -> Self {
        // Absolute, so that neither a change of directory nor a reader of a message is misled.
        let folder = Folder::under(std::path::absolute(root).unwrap_or_else(|_| root.into()));
        let (janitor, health, support) = Default::default();
        Self { number, janitor, health, counters, folder, disk, support }
    }

    pub(super) fn root(&self) -> &Path {
        self.folder.root()
    }

    /// Clears away what dead stores have left, and makes the store's folder.
    pub(super) fn prepare(self: &Arc<Self>) -> io::Result<()> {
        remove_orphans(self.root());
        self.folder.with(|_| Ok(())).inspect_err(|_| self.health.note_failure())?;
        self.probe_unless_known();
        Ok(())
    }

    /// `None` while the directory has not been usable.
    pub(super) fn support(&self) -> Option<&Support> {
        self.support.get()
    }

    pub(super) fn probe_unless_known(self: &Arc<Self>) {
        if self.support().is_some() {
            return;
        }
        let Ok((path, file)) = self.create(&format!("{:016x}.probe", random_id())) else { return };
        let found = self.health.watch(move || probe(&*file));
        self.delete(path, 0);
        if found.is_ok_and(|found| self.support.set(found).is_ok())
            && let Some(Support { cached_reads: Err(refusal), .. }) = self.support()
            // Otherwise the read mode or the platform never makes that call.
            && refusal.raw_os_error().is_some()
        {
            log::warn!(
                "{} refuses RWF_NOWAIT ({refusal}), so every read there goes through an I/O \
                 thread; a volume with ext4 or XFS is faster",
                self.root().display()
            );
        }
    }

    pub(super) fn create(&self, name: &str) -> io::Result<(PathBuf, Box<dyn DiskFile>)> {
        let create = |folder: &Path| {
            let path = folder.join(name);
            uninterrupted(|| self.disk.create(&path)).map(|file| (path, file))
        };
        self.health.watch(|| self.folder.with(create))
    }

    pub(super) fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        self.call(|| self.disk.open(path, access))
    }

    /// Makes a system call that may wait for the disk.
    pub(super) fn call<T>(&self, call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        self.health.watch(|| uninterrupted(call))
    }

    /// Deletes a file, now or once that is possible. Its `bytes` count as in use until then.
    pub(super) fn delete(self: &Arc<Self>, path: PathBuf, bytes: u64) {
        let Err(cause) = self.unlink(&path) else { return self.uncount(bytes) };
        let failure = Error::io("delete", &path, &cause);
        self.health.note_failure();
        self.counters.undeleted_files.add(1);
        self.delete_later(path, bytes);
        log::warn!("{failure}; this will be tried again");
    }

    fn delete_later(self: &Arc<Self>, path: PathBuf, bytes: u64) {
        let this = self.clone();
        self.janitor.retry_later(move || {
            if this.unlink(&path).is_err() {
                return this.delete_later(path, bytes);
            }
            this.counters.undeleted_files.subtract(1);
            this.uncount(bytes);
            log::info!("{} is now deleted", path.display());
        });
    }

    fn unlink(&self, path: &Path) -> io::Result<()> {
        // A read-only file system refuses even to delete what is not there.
        let is_gone = || self.call(|| path.try_exists()).is_ok_and(|exists| !exists);
        self.call(|| self.disk.remove(path)).or_else(|cause| is_gone().then_some(()).ok_or(cause))
    }

    fn uncount(&self, bytes: u64) {
        // Behind any close that a reader has queued, which is what frees the blocks.
        let counters = self.counters.clone();
        self.janitor.submit(move || counters.disk_bytes_in_use.subtract(bytes));
    }

    /// Has the janitor finish its work, remove the folder, and end.
    pub(super) fn begin_close(self: &Arc<Self>) {
        let this = self.clone();
        self.janitor.close_with(move || this.folder.remove());
    }
}
