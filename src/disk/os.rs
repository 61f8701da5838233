//! The real disk.

use super::{Access, Disk, DiskFile, ReadMode, platform};
use memmap2::{MmapMut, MmapOptions};
use rustix::process::{Resource, getrlimit};
use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Headers and index entries are shorter than this, and not worth a mapping.
const MIN_MAPPED_BYTES: usize = 256;
/// Bounds the resident memory that one read adds.
const MAX_MAPPED_BYTES: usize = 2 << 20;
/// Each pins its inode in the kernel's memory, however high the process's limit is.
const MAX_IDLE_FILES: usize = 16_384;

/// The stores of this process, which share a quarter of its descriptors evenly.
static STORES: AtomicU64 = AtomicU64::new(0);

pub(crate) struct OsDisk {
    mode: ReadMode,
    descriptor_limit: u64,
}

struct OsFile {
    file: File,
    mode: ReadMode,
}

impl OsDisk {
    pub(crate) fn new(mut mode: ReadMode) -> Self {
        if mode == ReadMode::Mmap && !Self::can_map_safely() {
            log::warn!("the mmap read mode needs Linux 5.14 or newer, so reads use pread");
            mode = ReadMode::Pread;
        }
        STORES.fetch_add(1, Relaxed);
        Self { mode, descriptor_limit: getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) }
    }

    pub(crate) fn can_map_safely() -> bool {
        let mapping = MmapMut::map_anon(1).and_then(MmapMut::make_read_only);
        mapping.and_then(|mapping| platform::populate(&mapping)).is_ok()
    }

    fn open_with(&self, options: &mut OpenOptions, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let file = options.read(true).open(path)?;
        platform::keep_no_access_time(&file);
        Ok(Box::new(OsFile { file, mode: self.mode }))
    }
}

impl Disk for OsDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        self.open_with(OpenOptions::new().write(true).create_new(true).mode(0o600), path)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        self.open_with(OpenOptions::new().write(access == Access::Write), path)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn max_open_files(&self) -> u64 {
        self.descriptor_limit / 4 / STORES.load(Relaxed)
    }

    fn max_idle_files(&self) -> usize {
        MAX_IDLE_FILES
    }
}

impl Drop for OsDisk {
    fn drop(&mut self) {
        STORES.fetch_sub(1, Relaxed);
    }
}

impl OsFile {
    fn copy_from_mapping(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        let left = self.file.metadata()?.len().saturating_sub(offset);
        let length = left.min(total_bytes(buffers).min(MAX_MAPPED_BYTES) as u64) as usize;
        if length == 0 {
            return Ok(0);
        }
        // SAFETY: the store never changes bytes that a view may read, and the mapping ends with
        // this call. Only the copy is ever looked at, after its checksum, so a change by another
        // process is caught. A cut during the copy raises SIGBUS, as `ReadMode::Mmap` warns.
        let mapping = unsafe { MmapOptions::new().offset(offset).len(length).map(&self.file) }?;
        platform::populate(&mapping)?;
        (&mapping[..]).read_vectored(buffers)
    }
}

fn total_bytes(buffers: &[IoSliceMut<'_>]) -> usize {
    buffers.iter().map(|buffer| buffer.len()).sum()
}

impl DiskFile for OsFile {
    fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        match self.mode {
            ReadMode::Mmap if total_bytes(buffers) >= MIN_MAPPED_BYTES => {
                self.copy_from_mapping(buffers, offset)
            }
            _ => platform::read_at(&self.file, buffers, offset),
        }
    }

    fn read_cached_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self.mode {
            ReadMode::Pread => platform::read_cached_at(&self.file, buffer, offset),
            ReadMode::Mmap => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    fn prefetch(&self, bytes: u64) -> io::Result<()> {
        platform::prefetch(&self.file, bytes)
    }

    fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        platform::write_at(&self.file, buffers, offset)
    }

    fn punch_hole(&self, range: Range<u64>) -> io::Result<()> {
        platform::punch_hole(&self.file, range)
    }

    fn block_bytes(&self) -> io::Result<u64> {
        Ok(rustix::fs::fstatvfs(&self.file)?.f_frsize.max(1))
    }
}
