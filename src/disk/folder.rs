//! The store's own folder under a configured directory.
//!
//! A store holds a lock on its folder, which the kernel drops when the process dies. So a folder
//! that can be locked is an orphan, and one that cannot belongs to a live store.

use super::{platform, random_id};
use crate::sync::Mutex;
use rustix::fs::FlockOperation::NonBlockingLockExclusive;
use std::fs::{self, DirBuilder, DirEntry, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const PREFIX: &str = "spillway-store-";

pub(super) struct Folder {
    root: PathBuf,
    claim: Mutex<Claim>,
}

enum Claim {
    None,
    Held { folder: PathBuf, _lock: File },
    Closed,
}

impl Folder {
    pub(super) fn under(root: PathBuf) -> Self {
        Self { root, claim: Mutex::new(Claim::None) }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Runs `call` on the folder. That is made if it is missing, as after a sweep of temporary files.
    pub(super) fn with<T>(&self, call: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
        match call(&self.path(|_| Ok(true))?) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                call(&self.path(Path::try_exists)?)
            }
            result => result,
        }
    }

    fn path(&self, is_there: fn(&Path) -> io::Result<bool>) -> io::Result<PathBuf> {
        let mut claim = self.claim.lock();
        match &*claim {
            Claim::Held { folder, .. } if is_there(folder)? => return Ok(folder.clone()),
            Claim::Closed => return Err(io::Error::other("the store is closed")),
            _ => {}
        }
        fs::create_dir_all(&self.root)?;
        loop {
            let folder = self.root.join(format!("{PREFIX}{:016x}", random_id()));
            DirBuilder::new().mode(0o700).create(&folder)?;
            // A store that starts now may take the folder for an orphan before the lock is on it.
            match File::open(&folder) {
                Ok(lock) if try_lock(&lock) != Some(false) && folder.exists() => {
                    *claim = Claim::Held { folder: folder.clone(), _lock: lock };
                    return Ok(folder);
                }
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return fs::remove_dir(&folder).and(Err(error));
                }
                _ => {}
            }
        }
    }

    pub(super) fn remove(&self) {
        let claim = std::mem::replace(&mut *self.claim.lock(), Claim::Closed);
        if let Claim::Held { folder, .. } = &claim {
            remove_folder(folder);
        }
    }
}

/// Deletes the folders of stores that died.
pub(super) fn remove_orphans(root: &Path) {
    let mut folders = fs::read_dir(root).into_iter().flatten().flatten().filter(is_store_folder);
    if !platform::is_known_to_be_local(root) {
        if folders.next().is_some() {
            log::info!(
                "the {PREFIX}* folders in {} are left alone, since other hosts may share its \
                 file system",
                root.display()
            );
        }
        return;
    }
    for folder in folders.map(|entry| entry.path()) {
        if let Ok(lock) = File::open(&folder)
            && try_lock(&lock) == Some(true)
            && remove_folder(&folder)
        {
            log::info!("removed {}, which a dead process left", folder.display());
        }
    }
}

fn is_store_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let id = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
    id.is_some_and(|id| id.len() == 16 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
        && entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// Whether the lock was free, or `None` where the file system has no locks.
fn try_lock(folder: &File) -> Option<bool> {
    match rustix::fs::flock(folder, NonBlockingLockExclusive) {
        Ok(()) => Some(true),
        Err(rustix::io::Errno::WOULDBLOCK) => Some(false),
        Err(_) => None,
    }
}

fn remove_folder(folder: &Path) -> bool {
    // A writer that was making its file as the store closed can get in the way once.
    let result = fs::remove_dir_all(folder).or_else(|_| fs::remove_dir_all(folder));
    if let Err(error) = &result
        && error.kind() != io::ErrorKind::NotFound
    {
        log::warn!("cannot remove {}: {error}", folder.display());
    }
    result.is_ok()
}
