//! The parts of a remote copy, read as the one file that they were cut from.

use super::files::{Files, Listed};
use crate::read::ByteSource;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io;

/// Each read may be a request, and a scan asks for a few bytes at a time.
const BLOCK_BYTES: u64 = 1 << 20;

pub(super) struct Parts<'a> {
    files: &'a dyn Files,
    parts: Vec<&'a Listed>,
    /// The length of each but the last.
    part_bytes: u64,
    /// The last block that was read, behind its offset in the whole.
    block: Mutex<(u64, Vec<u8>)>,
}

impl<'a> Parts<'a> {
    /// Takes the parts up to the first that is missing or cut short, and names that one.
    pub(super) fn new(
        files: &'a dyn Files,
        found: &'a BTreeMap<u64, Listed>,
    ) -> (Self, Option<String>) {
        let part_bytes = found.values().map(|part| part.bytes).fold(1, u64::max);
        let mut parts: Vec<&Listed> = Vec::new();
        let problem = found.iter().zip(0u64..).find_map(|((&number, part), expected)| {
            if parts.last().is_some_and(|last| last.bytes < part_bytes) {
                return Some(format!("part-{} is cut short", expected - 1));
            }
            if number != expected {
                return Some(format!("part-{expected} is missing"));
            }
            parts.push(part);
            None
        });
        (Self { files, parts, part_bytes, block: Mutex::default() }, problem)
    }

    fn block_around(&self, offset: u64) -> io::Result<(u64, Vec<u8>)> {
        let within = offset % self.part_bytes;
        let part = self.parts.get((offset / self.part_bytes) as usize);
        let part = part.filter(|part| within < part.bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
        let start = within - within % BLOCK_BYTES;
        let mut bytes = vec![0; BLOCK_BYTES.min(part.bytes - start) as usize];
        self.files.open(&part.path)?.read_exact_at(&mut bytes, start)?;
        Ok((offset - within + start, bytes))
    }
}

impl ByteSource for Parts<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.parts.iter().map(|part| part.bytes).sum())
    }

    fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        let (mut start, mut bytes) = std::mem::take(&mut *self.block.lock());
        while !buffer.is_empty() {
            if !(start..start + bytes.len() as u64).contains(&offset) {
                (start, bytes) = self.block_around(offset)?;
            }
            offset += io::Write::write(&mut buffer, &bytes[(offset - start) as usize..])? as u64;
        }
        *self.block.lock() = (start, bytes);
        Ok(())
    }
}
