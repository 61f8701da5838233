//! Finds room for a file's bytes, within the quota and on its disk.

use super::PartitionFile;
use crate::disk::directory::Directory;
use crate::disk::{Access, Storage};
use crate::error::{Error, ErrorKind, Result, ensure, error, is_out_of_space};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// How much a file depends on the disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// It has no other place, and may fill the disk.
    Must,
    /// It can go to the remote folder instead, and so leaves room for others on the disk.
    Should,
    /// It only saves requests. It leaves that room too, and waits for no file to make way.
    May,
}

impl PartitionFile {
    /// Counts bytes as the file's before they are written.
    pub(crate) fn claim(&self, bytes: u64, need: Need) -> Result<()> {
        drop(self.open_for(Access::Write)?);
        if need != Need::Must {
            self.check_room(bytes)?;
        }
        self.take_from_quota(&self.location().directory, bytes)
    }

    /// Undoes a claim, unless the file's removal has.
    pub(super) fn give_back(&self, bytes: u64) {
        let mut state = self.state.lock();
        let bytes = bytes.min(state.bytes);
        state.bytes -= bytes;
        self.counters().disk_bytes_in_use.subtract(bytes);
    }

    /// Whether the disk can spare that much more now. It knows nothing of claims.
    pub(crate) fn check_room(&self, bytes: u64) -> Result<()> {
        let directory = &self.location().directory;
        let short = || directory.health.space(directory.root()).filter(|it| !it.can_spare(bytes));
        match self.making_room(directory, Some(directory.number), short, Option::is_some) {
            None => Ok(()),
            Some(space) => Err(error!(
                ErrorKind::DiskFull,
                "cannot write {bytes} more bytes to {}: {space}, and {} are left to others",
                self.path().display(),
                space.kept_bytes()
            )),
        }
    }

    fn take_from_quota(&self, directory: &Directory, bytes: u64) -> Result<()> {
        let Storage { quota_bytes, counters, .. } = &*self.storage;
        let in_use = &counters.disk_bytes_in_use;
        let wanted_bytes = self.state.lock().bytes + bytes;
        let add = || in_use.add_within(bytes, *quota_bytes);
        let fits =
            wanted_bytes <= *quota_bytes && self.making_room(directory, None, add, |&fits| !fits);
        let mut state = self.state.lock();
        state.refused_bytes = if fits { 0 } else { wanted_bytes };
        ensure!(
            fits,
            DiskFull,
            "cannot write {bytes} more bytes to {}: the store holds {} bytes, and its quota is \
             {quota_bytes} bytes",
            self.path().display(),
            in_use.get()
        );
        self.check_present(&state).inspect_err(|_| in_use.subtract(bytes))?;
        state.bytes += bytes;
        Ok(())
    }

    /// The length that the file would have had, if the quota has refused that, or else 0.
    #[cfg(feature = "jni")]
    pub(crate) fn refused_bytes(&self) -> u64 {
        self.state.lock().refused_bytes
    }

    /// Makes a system call, and again while it meets a full disk and other files can go.
    pub(super) fn needing_space<T>(
        &self,
        directory: &Directory,
        call: impl Fn() -> io::Result<T>,
    ) -> io::Result<T> {
        let lacks_space = |result: &io::Result<T>| result.as_ref().is_err_and(is_out_of_space);
        self.making_room(directory, Some(directory.number), call, lacks_space)
    }

    /// Released files go first, and then those that can be fetched again: from one directory, or
    /// from any.
    fn making_room<T>(
        &self,
        own: &Directory,
        among: Option<usize>,
        attempt: impl Fn() -> T,
        lacks_space: impl Fn(&T) -> bool,
    ) -> T {
        if self.need == Need::May {
            return attempt();
        }
        loop {
            let result = self.storage.directories.needing_space(own, &attempt, &lacks_space);
            match lacks_space(&result).then(|| self.storage.expendables.take(among)).flatten() {
                Some(other) => other.give_up(),
                None => return result,
            }
        }
    }

    /// Lets the file go when a writer needs its space. Those that only save requests go first.
    #[cfg_attr(not(feature = "jni"), expect(dead_code))]
    pub(crate) fn make_expendable(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if !state.removed && state.expendable.is_none() && self.location.get().is_some() {
            state.expendable = Some(self.storage.expendables.add(self, self.need != Need::May));
        }
    }

    /// Deletes a file whose bytes are in the remote folder, and leaves its partition as it is.
    pub(crate) fn give_up(&self) {
        self.state.lock().is_given_up = true;
        self.remove();
    }

    pub(crate) fn is_given_up(&self) -> bool {
        self.need != Need::Must && self.state.lock().is_given_up
    }

    pub(super) fn write_failure(
        &self,
        directory: &Directory,
        action: &str,
        path: &Path,
        cause: &io::Error,
    ) -> Error {
        directory.health.note_failure();
        let failure = Error::io(action, path, cause);
        let held = self.counters().disk_bytes_in_use.get();
        let space = is_out_of_space(cause).then(|| directory.health.space(directory.root()));
        let space = space.flatten().map(|space| format!(", and {space}")).unwrap_or_default();
        error!(failure.kind(), "{failure}; the store holds {held} bytes{space}")
    }
}
