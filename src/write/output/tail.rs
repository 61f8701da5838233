//! The end of a file that is being written. Small items wait there, to share one write.

use crate::disk::PartitionFile;
use crate::error::Result;
use crate::frame::{CHECK_BYTES, Place, stamp};
use crate::write::Mirror;
use std::io::IoSlice;
use std::sync::Arc;

pub(super) struct Tail {
    pub(super) file: Arc<PartitionFile>,
    /// For a partition with a place in the remote folder. Its file may go at any write.
    pub(super) mirror: Option<Arc<dyn Mirror>>,
    written_bytes: u64,
    /// What follows the written bytes.
    pub(super) waiting: Vec<u8>,
}

impl Tail {
    pub(super) fn new(
        file: Arc<PartitionFile>,
        mirror: Option<Arc<dyn Mirror>>,
        header: &[u8],
    ) -> Self {
        Self { file, mirror, written_bytes: 0, waiting: header.into() }
    }

    pub(super) fn has_written(&self) -> bool {
        self.written_bytes > 0
    }

    /// Where the next byte goes.
    pub(super) fn end(&self) -> u64 {
        self.written_bytes + self.waiting.len() as u64
    }

    pub(super) fn place(&self, offset: u64) -> Place {
        Place::in_file(self.file.id, offset)
    }

    /// Adds a check, and behind it what `put` appends. Returns the length of both.
    pub(super) fn add_item(&mut self, put: impl FnOnce(&mut Vec<u8>)) -> u32 {
        let (start, place) = (self.waiting.len(), self.place(self.end()));
        self.waiting.extend([0; CHECK_BYTES]);
        put(&mut self.waiting);
        stamp(&mut self.waiting[start..], place);
        (self.waiting.len() - start) as u32
    }

    /// Writes what is waiting, and then `buffers`.
    pub(super) fn write(&mut self, buffers: &[IoSlice<'_>]) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let mut all = [&[IoSlice::new(&waiting)], buffers].concat();
        let bytes: u64 = all.iter().map(|buffer| buffer.len() as u64).sum();
        if bytes > 0 {
            match &self.mirror {
                Some(mirror) => mirror.write(&all, self.written_bytes)?,
                None => self.file.write_new(&mut all, self.written_bytes)?,
            }
            self.written_bytes += bytes;
        }
        Ok(())
    }
}
