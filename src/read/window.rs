//! Bytes that an I/O thread has read ahead for one view.
//!
//! The I/O thread walks a copy of the view's cursor and records what that reads. The view's own
//! cursor has not moved, so a window can be dropped at any time, and nothing is lost.

use super::cursor::Cursor;
use super::source::{Blocking, Source, Stop};
use crate::disk::PartitionFile;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Window {
    bytes: Vec<u8>,
    /// In file order.
    pieces: Vec<Piece>,
}

struct Piece {
    file_offset: u64,
    start: usize,
    length: usize,
}

impl Window {
    /// Reads what `cursor` will read next, within `quota_bytes` of memory.
    pub(super) fn load(file: &PartitionFile, cursor: Cursor, quota_bytes: usize) -> Result<Self> {
        let window = Self { bytes: Vec::with_capacity(quota_bytes), pieces: Vec::new() };
        let mut recorder = Recorder { source: Blocking::new(file), window, quota_bytes };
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
        buffer[..count].copy_from_slice(&self.bytes[piece.start + skipped..][..count]);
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
        while let Some(run) = cursor.run(self)? {
            let wanted = run.bytes_left_this_pass() as usize;
            let is_partial = self.record(run.position, wanted)?.len() < wanted;
            let comes_back = run.repeats > 0 && run.position > run.bytes.start;
            if is_partial || comes_back {
                break;
            }
            cursor.skip_run();
        }
        Ok(())
    }

    fn record(&mut self, file_offset: u64, wanted: usize) -> Result<&[u8], Stop> {
        let used_bytes = self.window.memory_bytes() + size_of::<Piece>();
        let length = wanted.min(self.quota_bytes.saturating_sub(used_bytes));
        let start = self.window.bytes.len();
        if length > 0 {
            self.window.bytes.resize(start + length, 0);
            self.source.read_all(&mut self.window.bytes[start..], file_offset)?;
            self.window.pieces.push(Piece { file_offset, start, length });
        }
        Ok(&self.window.bytes[start..])
    }
}

impl Source for Recorder<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let bytes = self.record(offset, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        Ok(bytes.len())
    }
}
