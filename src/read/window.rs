//! Bytes that an I/O thread has read ahead for one view.
//!
//! The I/O thread walks a copy of the view's cursor and records what that reads. The view's own
//! cursor has not moved, so a window can be dropped at any time, and nothing is lost.

use super::buffer::{BlockPool, Buffer};
use super::cursor::{Cursor, Step};
use super::extent::Bookmark;
use super::source::{Blocking, Source, Stop};
use crate::disk::PartitionFile;
use crate::error::Result;
use std::sync::Arc;

/// Events take no room in a window, so its quota alone would not end a walk through them.
const MAX_EXTENTS: usize = 4096;

pub(crate) struct Window {
    bytes: Buffer,
    /// In file order.
    pieces: Vec<Piece>,
    /// If the view was waiting for the directory: for which part, and its cursor once that is read.
    lead: Option<(Bookmark, Cursor)>,
}

struct Piece {
    file_offset: u64,
    start: usize,
    length: usize,
}

impl Window {
    pub(super) fn empty(pool: Arc<BlockPool>) -> Self {
        Self { bytes: Buffer::new(pool), pieces: Vec::new(), lead: None }
    }

    /// Reads what `cursor` will read next, within `quota_bytes` of memory.
    pub(super) fn load(
        self,
        file: &PartitionFile,
        cursor: Cursor,
        quota_bytes: usize,
    ) -> Result<Self> {
        file.prefetch_if_small();
        let mut recorder = Recorder { source: Blocking::new(file), window: self, quota_bytes };
        if let Some(error) = recorder.follow(cursor).err().and_then(|stop| stop.into_error(file)) {
            return Err(error);
        }
        let mut window = recorder.window;
        window.bytes.shrink_to_fit();
        window.pieces.shrink_to_fit();
        Ok(window)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.pieces[..])
    }

    /// Gives `cursor` the part of the directory that it waits for, which the cache may have lost.
    pub(crate) fn lead(&self, cursor: &mut Cursor) {
        if let Some((awaited, ahead)) = &self.lead
            && cursor.awaited() == Some(*awaited)
        {
            *cursor = ahead.clone();
        }
    }

    /// The file offset behind the last byte.
    pub(crate) fn end(&self) -> u64 {
        self.pieces.last().map_or(0, |piece| piece.file_offset + piece.length as u64)
    }

    /// Fills the start of `buffer` from `offset` on, as far as the window reaches.
    pub(super) fn copy_to(&self, buffer: &mut [u8], offset: u64) -> usize {
        let after = self.pieces.partition_point(|piece| piece.file_offset <= offset);
        let Some(piece) = self.pieces[..after].last() else { return 0 };
        let skipped = (offset - piece.file_offset).min(piece.length as u64) as usize;
        let count = buffer.len().min(piece.length - skipped);
        self.bytes.copy_to(&mut buffer[..count], piece.start + skipped);
        count
    }
}

struct Recorder<'a> {
    source: Blocking<'a>,
    window: Window,
    quota_bytes: usize,
}

impl Recorder<'_> {
    fn follow(&mut self, mut cursor: Cursor) -> Result<(), Stop> {
        if let Some(awaited) = cursor.awaited() {
            cursor.step(&mut self.source)?;
            self.window.lead = Some((awaited, cursor.clone()));
        }
        for _ in 0..MAX_EXTENTS {
            match cursor.step(&mut self.source)? {
                Step::Frames(run) => {
                    let wanted = run.bytes_left_this_pass() as usize;
                    let is_partial = self.record(run.position, wanted)? < wanted;
                    let comes_back = run.repeats > 0 && run.position > run.bytes.start;
                    if is_partial || comes_back {
                        break;
                    }
                }
                Step::Event(_) => {}
                Step::End => break,
            }
            cursor.skip_extent();
        }
        Ok(())
    }

    /// Appends as much as the quota allows, and returns how much that is.
    fn record(&mut self, file_offset: u64, wanted: usize) -> Result<usize, Stop> {
        let used_bytes = self.window.memory_bytes() + size_of::<Piece>();
        let length = wanted.min(self.quota_bytes.saturating_sub(used_bytes));
        let start = self.window.bytes.len();
        if length > 0 {
            self.source.fill(&mut self.window.bytes.grow(length), file_offset)?;
            self.window.pieces.push(Piece { file_offset, start, length });
        }
        Ok(length)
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
