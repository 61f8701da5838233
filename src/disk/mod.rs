//! Files: where they go, when they are open, and who deletes them.

mod descriptors;
mod directories;
mod directory;
mod expendables;
mod file;
mod folder;
mod health;
mod janitor;
mod os;
pub(crate) mod platform;
pub(crate) mod probe;
mod storage;

pub(crate) use descriptors::OpenFile;
pub(crate) use file::{Need, PartitionFile};
#[cfg(all(test, feature = "jni", not(spillway_loom)))]
pub(crate) use health::FREE_BYTES;
pub(crate) use os::OsDisk;
pub(crate) use storage::Storage;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::path::Path;

/// How views get bytes out of a file. No buffer that they deliver ever points into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadMode {
    /// Positioned reads.
    #[default]
    Pread,
    /// Copies from a mapping that lives for one call. A file that is cut short during that copy
    /// raises `SIGBUS`. Before Linux 5.14, and on other systems, this falls back to `Pread`.
    Mmap,
}

/// What a file is opened for. Reading must go on when a disk has turned read-only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    /// And reading.
    Write,
}

/// Every access to a partition's file passes through here, so that a test can fail any of them.
pub(crate) trait Disk: Send + Sync {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// The store's budget of descriptors. Only writers, and single reads, may pass it.
    fn max_open_files(&self) -> u64;
    /// How many of those may be kept for files that nobody uses.
    fn max_idle_files(&self) -> usize;
}

/// Each method is one system call: it may do less than asked, or be interrupted.
pub(crate) trait DiskFile: Send + Sync {
    fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize>;
    /// Reads what the page cache has. An error means no more than "not without waiting".
    fn read_cached_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// Starts to bring the first `bytes` of the file into the page cache.
    fn prefetch(&self, bytes: u64) -> io::Result<()>;
    fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize>;
    fn punch_hole(&self, range: Range<u64>) -> io::Result<()>;
    fn block_bytes(&self) -> io::Result<u64>;
}

/// A number that no other store or partition has.
pub(crate) fn random_id() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
