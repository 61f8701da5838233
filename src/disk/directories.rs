//! The store's own folder under each configured directory.
//!
//! A store holds a lock on its folder, which the kernel drops when the process dies. So a folder
//! that can be locked is an orphan, and one that cannot belongs to a live store.

use super::{platform, random_id};
use crate::sync::Mutex;
use rustix::fs::FlockOperation::NonBlockingLockExclusive;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const PREFIX: &str = "spillway-store-";
/// How long new partitions shun a directory after a failure there.
const SHUN_FOR: Duration = Duration::from_secs(60);
/// A directory with less free space than this counts as full.
const LOW_SPACE_BYTES: u64 = 64 << 20;

pub(super) struct Directory {
    root: PathBuf,
    claim: Mutex<Claim>,
    failed_at: Mutex<Option<Instant>>,
}

enum Claim {
    None,
    Held { folder: PathBuf, _lock: File },
    Closed,
}

impl Directory {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, claim: Mutex::new(Claim::None), failed_at: Mutex::new(None) }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// The store's folder. It is made anew if it is missing, as after a sweep of temporary files.
    pub(super) fn folder(&self) -> io::Result<PathBuf> {
        let mut claim = self.claim.lock();
        match &*claim {
            Claim::Held { folder, .. } if folder.try_exists()? => return Ok(folder.clone()),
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

    pub(super) fn note_failure(&self) {
        *self.failed_at.lock() = Some(Instant::now());
    }

    pub(super) fn is_healthy(&self) -> bool {
        let failed_lately = self.failed_at.lock().is_some_and(|at| at.elapsed() < SHUN_FOR);
        let free_bytes = |found: rustix::fs::StatVfs| found.f_bavail.saturating_mul(found.f_frsize);
        !failed_lately
            && rustix::fs::statvfs(&self.root)
                .is_ok_and(|found| free_bytes(found) >= LOW_SPACE_BYTES)
    }

    /// Deletes the folders of stores that died.
    pub(super) fn remove_orphans(&self) {
        if platform::may_be_shared(&self.root) {
            return;
        }
        for entry in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let id = name.to_str().and_then(|name| name.strip_prefix(PREFIX));
            let is_store_folder = id.is_some_and(|id| {
                id.len() == 16 && id.bytes().all(|digit| digit.is_ascii_hexdigit())
            }) && entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_store_folder
                && let Ok(lock) = File::open(entry.path())
                && try_lock(&lock) == Some(true)
                && remove_folder(&entry.path())
            {
                log::info!("removed {}, which a dead process left", entry.path().display());
            }
        }
    }

    pub(super) fn close(&self) {
        let claim = std::mem::replace(&mut *self.claim.lock(), Claim::Closed);
        if let Claim::Held { folder, .. } = &claim {
            remove_folder(folder);
        }
    }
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
