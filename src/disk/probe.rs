//! Tries which of the faster ways a kernel and a file system offer.

use super::{DiskFile, uninterrupted};
use std::io;

/// What works in one directory, or else why it does not. The store can do without each of these.
pub(crate) struct Support {
    /// `RWF_NOWAIT`.
    pub(crate) cached_reads: io::Result<()>,
    pub(crate) hole_punching: io::Result<()>,
}

/// Tries an empty file. A failure that may pass, such as a full disk, says nothing, and is an error.
pub(super) fn probe(file: &dyn DiskFile) -> io::Result<Support> {
    Ok(Support {
        cached_reads: verdict(uninterrupted(|| file.read_cached_at(&mut [0], 0)).map(drop))?,
        hole_punching: verdict(uninterrupted(|| file.punch_hole(0..1)))?,
    })
}

/// For a directory that has no store.
#[cfg(feature = "jni")]
pub(crate) fn probe_directory(directory: &std::path::Path) -> crate::Result<Support> {
    use super::{Disk, OsDisk, ReadMode, random_id};
    let path = directory.join(format!("spillway-probe-{:016x}", random_id()));
    let disk = OsDisk::new(ReadMode::Pread);
    let found = disk.create(&path).and_then(|file| disk.remove(&path).and_then(|()| probe(&*file)));
    found.map_err(|cause| crate::Error::io("try out", &path, &cause))
}

fn verdict(result: io::Result<()>) -> io::Result<io::Result<()>> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported, WouldBlock};
    match result.as_ref().map_err(io::Error::kind) {
        Ok(()) | Err(WouldBlock) => Ok(Ok(())),
        // The last is how a container's seccomp filter refuses a call.
        Err(Unsupported | InvalidInput | PermissionDenied) => Ok(result),
        Err(_) => result.map(Ok),
    }
}
