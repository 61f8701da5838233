//! Reads a copy as the file that it was made from, and tells where a consumer's bytes are in it.

use super::moves::Moves;
use crate::error::{Error, Result};
use crate::read::{Bookmark, ByteSource, Directory, Empties, Outside, Stop, describe};
use parking_lot::Mutex;
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// Passing over this much costs less than another request.
const JOINED_GAP_BYTES: u64 = 256 << 10;

pub(crate) struct SortedCopy<'a> {
    copy: Box<dyn ByteSource + 'a>,
    size: u64,
    directory: Arc<Directory>,
    /// The sorted spans, in order.
    spans: Vec<Range<u64>>,
    /// Only their frames are found, and not those of the other subpartitions.
    subpartitions: Range<u32>,
    /// Those of the span that was read last, behind its start.
    moves: Mutex<Option<(u64, Arc<Moves>)>>,
}

impl<'a> SortedCopy<'a> {
    /// The directory is never moved, so it can be read from the copy as it is.
    pub(crate) fn new(
        copy: Box<dyn ByteSource + 'a>,
        size: u64,
        directory: Arc<Directory>,
        spans: Vec<Range<u64>>,
        subpartitions: Range<u32>,
    ) -> Self {
        Self { copy, size, directory, spans, subpartitions, moves: Mutex::default() }
    }

    fn bytes(&self) -> Outside<'_> {
        Outside { source: &*self.copy, size: self.size }
    }

    /// Where a byte of the file is in the copy, and how many from there on lie together.
    fn locate(&self, offset: u64) -> Result<(u64, u64), Stop> {
        let next = self.spans.get(self.spans.partition_point(|span| span.end <= offset));
        let Some(span) = next.filter(|span| span.start <= offset) else {
            return Ok((offset, next.map_or(u64::MAX, |span| span.start) - offset));
        };
        if let Some(bytes) = self.directory.own_bytes_at(offset) {
            return Ok((offset, bytes));
        }
        let known = self.moves.lock().clone().filter(|(start, _)| *start == span.start);
        let moves = match known {
            Some((_, moves)) => moves,
            None => {
                let regions = self.directory.edges(span, &self.subpartitions, &mut self.bytes())?;
                let moves = Arc::new(Moves::to_file(&regions).reversed());
                *self.moves.lock() = Some((span.start, moves.clone()));
                moves
            }
        };
        let (at, bytes) = moves.follow(offset);
        Ok((at, bytes.min(span.end - offset)))
    }

    /// The ranges of the copy that a view will read, in order, with near ones joined.
    pub(crate) fn ranges(&self) -> Result<Vec<Range<u64>>> {
        self.find_ranges().map_err(explain)
    }

    fn find_ranges(&self) -> Result<Vec<Range<u64>>, Stop> {
        let (mut ranges, mut next) = (Vec::new(), Some(Bookmark::default()));
        while let Some(from) = next {
            let batch = self.directory.batch(
                &self.subpartitions,
                from,
                Empties::Skip,
                &mut self.bytes(),
            )?;
            for mut frames in batch.extents.iter().map(|extent| extent.frames()) {
                while !frames.is_empty() {
                    let (at, most) = self.locate(frames.start)?;
                    let bytes = most.min(frames.end - frames.start);
                    join(&mut ranges, at..at + bytes);
                    frames.start += bytes;
                }
            }
            next = batch.next;
        }
        // Many copies are planned before any is read.
        *self.moves.lock() = None;
        Ok(ranges)
    }
}

/// Adds a range to others that are in order. It may lie before the last few.
fn join(ranges: &mut Vec<Range<u64>>, mut new: Range<u64>) {
    let first = ranges.partition_point(|range| range.end + JOINED_GAP_BYTES < new.start);
    let end = ranges.partition_point(|range| range.start <= new.end + JOINED_GAP_BYTES);
    if first < end {
        new = new.start.min(ranges[first].start)..new.end.max(ranges[end - 1].end);
    }
    ranges.splice(first..end, [new]);
}

fn explain(stop: Stop) -> Error {
    describe("the directory")(stop)
}

impl ByteSource for SortedCopy<'_> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.size)
    }

    fn read_exact_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let (at, most) = self.locate(offset).map_err(|stop| io::Error::other(explain(stop)))?;
            let piece;
            (piece, buffer) = buffer.split_at_mut(most.min(buffer.len() as u64) as usize);
            self.copy.read_exact_at(piece, at)?;
            offset += piece.len() as u64;
        }
        Ok(())
    }
}
