//! Where a reader gets a file's bytes.

use super::window::Window;
use crate::disk::{OpenFile, PartitionFile};
use crate::error::Error;
use crate::frame::Flaw;
use std::io::IoSliceMut;
use std::sync::Arc;

/// Why a read went no further.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The bytes are not to be had without waiting.
    Miss,
    /// The bytes at this offset cannot be trusted.
    Flawed(u64, Flaw),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    /// The failure behind this stop. A miss is none.
    pub(crate) fn into_error(self, file: &PartitionFile) -> Option<Error> {
        match self {
            Self::Miss => None,
            Self::Flawed(offset, flaw) => Some(file.damage(offset, flaw)),
            Self::Failed(error) => Some(error),
        }
    }
}

pub(crate) trait Source {
    /// Fills the start of `buffer` with what is to be had, and returns how much that is.
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop>;

    fn read_all(&mut self, buffer: &mut [u8], offset: u64) -> Result<(), Stop> {
        if self.read(buffer, offset)? == buffer.len() { Ok(()) } else { Err(Stop::Miss) }
    }
}

/// Waits for the disk, and so never misses.
pub(crate) struct Blocking<'a> {
    file: &'a PartitionFile,
    open: Option<Arc<OpenFile>>,
}

impl<'a> Blocking<'a> {
    pub(crate) fn new(file: &'a PartitionFile) -> Self {
        Self { file, open: None }
    }

    pub(super) fn fill(
        &mut self,
        buffers: &mut [IoSliceMut<'_>],
        offset: u64,
    ) -> Result<(), Error> {
        let open = match &self.open {
            Some(open) => open,
            None => self.open.insert(self.file.open()?),
        };
        self.file.read(open, buffers, offset)
    }
}

impl Source for Blocking<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        self.fill(&mut [IoSliceMut::new(buffer)], offset)?;
        Ok(buffer.len())
    }
}

/// Takes what was read ahead, then what the page cache has. It never waits for the disk.
pub(crate) struct Cached<'a> {
    pub(crate) file: &'a PartitionFile,
    pub(crate) window: Option<&'a Window>,
}

impl Source for Cached<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let mut count = self.window.map_or(0, |window| window.copy_to(buffer, offset));
        if count < buffer.len()
            && let Some(open) = self.file.if_open()
        {
            // An I/O thread meets any real failure again, and reports it.
            count += open.read_cached_at(&mut buffer[count..], offset + count as u64).unwrap_or(0);
        }
        Ok(count)
    }
}
