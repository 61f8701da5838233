//! Where a reader gets a file's bytes.

use crate::disk::{OpenFile, PartitionFile};
use crate::error::Error;
use crate::frame::Flaw;
use std::io::IoSliceMut;
use std::ops::Range;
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

    /// All the bytes of a range, whose length the caller has found plausible.
    fn load(&mut self, range: Range<u64>) -> Result<Box<[u8]>, Stop> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.read_all(&mut bytes, range.start)?;
        Ok(bytes.into())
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
