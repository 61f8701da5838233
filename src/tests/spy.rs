//! The real disk, behind a hook that sees each call first, and may delay or spoil it.

use crate::ReadMode;
use crate::disk::{Access, Disk, DiskFile, OsDisk};
use rustix::io::Errno;
use std::io::{self, IoSlice, IoSliceMut};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Create,
    Open,
    Remove,
    Read,
    ReadCached,
    Prefetch,
    Write,
    Punch,
    BlockSize,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// A read or a write does half of what is asked.
    #[cfg_attr(spillway_loom, expect(dead_code))]
    Short,
    Error(Errno),
}

/// The answer to a cached read when the page cache has nothing.
pub(super) const MISS: Fault = Fault::Error(Errno::AGAIN);

/// Otherwise it is the file with which a store tries out a directory.
#[cfg(not(spillway_loom))]
pub(super) fn is_partition(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == crate::layout::FILE_EXTENSION)
}

type Hook = Arc<dyn Fn(Call, &Path) -> Option<Fault> + Send + Sync>;

pub(crate) fn spy(
    max_idle_files: usize,
    hook: impl Fn(Call, &Path) -> Option<Fault> + Send + Sync + 'static,
) -> Box<dyn Disk> {
    Box::new(SpyDisk { real: OsDisk::new(ReadMode::Pread), hook: Arc::new(hook), max_idle_files })
}

struct SpyDisk {
    real: OsDisk,
    max_idle_files: usize,
    hook: Hook,
}

struct SpyFile {
    real: Box<dyn DiskFile>,
    path: PathBuf,
    hook: Hook,
}

/// How many of `bytes` the call may move.
fn allow(hook: &Hook, call: Call, path: &Path, bytes: usize) -> io::Result<usize> {
    match hook(call, path) {
        None => Ok(bytes),
        Some(Fault::Short) => Ok(bytes.div_ceil(2)),
        Some(Fault::Error(number)) => Err(number.into()),
    }
}

impl SpyDisk {
    fn wrap(&self, real: Box<dyn DiskFile>, path: &Path) -> Box<dyn DiskFile> {
        Box::new(SpyFile { real, path: path.into(), hook: self.hook.clone() })
    }
}

impl Disk for SpyDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        allow(&self.hook, Call::Create, path, 0)?;
        Ok(self.wrap(self.real.create(path)?, path))
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        allow(&self.hook, Call::Open, path, 0)?;
        Ok(self.wrap(self.real.open(path, access)?, path))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        allow(&self.hook, Call::Remove, path, 0)?;
        self.real.remove(path)
    }

    // The real share depends on the tests that run beside this one.
    fn max_open_files(&self) -> u64 {
        100
    }

    fn max_idle_files(&self) -> usize {
        self.max_idle_files
    }
}

impl DiskFile for SpyFile {
    fn read_at(&self, buffers: &mut [IoSliceMut<'_>], offset: u64) -> io::Result<usize> {
        let wanted = buffers.iter().map(|buffer| buffer.len()).sum();
        let mut left = allow(&self.hook, Call::Read, &self.path, wanted)?;
        let allowed = buffers.iter_mut().map(|buffer| {
            let bytes = left.min(buffer.len());
            left -= bytes;
            IoSliceMut::new(&mut buffer[..bytes])
        });
        self.real.read_at(&mut allowed.collect::<Vec<_>>(), offset)
    }

    // A plain read, so that the hook alone decides what is cached.
    fn read_cached_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let bytes = allow(&self.hook, Call::ReadCached, &self.path, buffer.len())?;
        self.real.read_at(&mut [IoSliceMut::new(&mut buffer[..bytes])], offset)
    }

    fn prefetch(&self, bytes: u64) -> io::Result<()> {
        allow(&self.hook, Call::Prefetch, &self.path, 0)?;
        self.real.prefetch(bytes)
    }

    fn write_at(&self, buffers: &[IoSlice<'_>], offset: u64) -> io::Result<usize> {
        let joined: Vec<u8> = buffers.iter().flat_map(|buffer| buffer.iter().copied()).collect();
        let bytes = allow(&self.hook, Call::Write, &self.path, joined.len())?;
        self.real.write_at(&[IoSlice::new(&joined[..bytes])], offset)
    }

    fn punch_hole(&self, range: Range<u64>) -> io::Result<()> {
        allow(&self.hook, Call::Punch, &self.path, 0)?;
        self.real.punch_hole(range)
    }

    fn block_bytes(&self) -> io::Result<u64> {
        allow(&self.hook, Call::BlockSize, &self.path, 0)?;
        self.real.block_bytes()
    }
}

impl Drop for SpyFile {
    fn drop(&mut self) {
        (self.hook)(Call::Close, &self.path);
    }
}
