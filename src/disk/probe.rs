//! Tries which of the faster ways a kernel and a file system offer.

use super::{Disk, OsDisk, ReadMode, random_id, uninterrupted};
use crate::error::{Error, Result};
use std::io::{self, IoSlice};
use std::path::Path;

/// What works in one directory. The store does without each of these where it must.
pub(crate) struct Support {
    /// `RWF_NOWAIT`.
    pub(crate) cached_reads: bool,
    pub(crate) hole_punching: bool,
    /// `MADV_POPULATE_READ`.
    pub(crate) safe_mapping: bool,
}

pub(crate) fn probe(directory: &Path) -> Result<Support> {
    let path = directory.join(format!("spillway-probe-{:016x}", random_id()));
    let failed = |cause| Error::io("try out", &path, &cause);
    let disk = OsDisk::new(ReadMode::Pread);
    let file = disk.create(&path).map_err(failed)?;
    disk.remove(&path).map_err(failed)?;
    uninterrupted(|| file.write_at(&[IoSlice::new(b"probe")], 0)).map_err(failed)?;
    let cached = uninterrupted(|| file.read_cached_at(&mut [0], 0));
    Ok(Support {
        cached_reads: cached.err().is_none_or(|miss| miss.kind() == io::ErrorKind::WouldBlock),
        hole_punching: uninterrupted(|| file.punch_hole(0..1)).is_ok(),
        safe_mapping: OsDisk::can_map_safely(),
    })
}
