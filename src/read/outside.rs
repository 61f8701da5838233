//! Bytes that no store holds: a file at a path, or whatever a caller can fetch.

use super::source::{Source, Stop};
use crate::error::{ErrorKind, error};
use crate::frame::Flaw;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub(crate) const CUT_SHORT: Flaw = Flaw::Damage("the file is cut short");

/// The bytes of a partition's file, wherever they are kept.
///
/// Views call it on the threads that read them, and so several at once.
pub trait ByteSource: Send + Sync {
    /// The length of the file in bytes. It is asked once.
    fn size(&self) -> io::Result<u64>;

    /// Fills all of `buffer` with the bytes from `offset` on, which lie within the size.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

/// Not `File` itself, whose `read_exact_at` would become ambiguous for users.
pub(crate) struct LocalFile(pub(crate) File);

impl ByteSource for LocalFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.0.read_exact_at(buffer, offset)
    }
}

/// Waits for its source, and so never misses. Its errors do not name the file.
#[derive(Clone, Copy)]
pub(crate) struct Outside<'a> {
    pub(crate) source: &'a dyn ByteSource,
    pub(crate) size: u64,
}

impl Source for Outside<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        if buffer.is_empty() {
            return Ok(0);
        }
        if buffer.len() as u64 > self.size.saturating_sub(offset) {
            return Err(Stop::Flawed(offset, CUT_SHORT));
        }
        match self.source.read_exact_at(buffer, offset) {
            Ok(()) => Ok(buffer.len()),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Err(Stop::Flawed(offset, CUT_SHORT))
            }
            Err(cause) => {
                Err(error!(ErrorKind::Io, "cannot read at offset {offset}: {cause}").into())
            }
        }
    }
}
