//! Reads a copy as the file that it was made from, and tells where a consumer's bytes are in it.
//!
//! In a *sorted span* the bytes lie in another order than in the file, so that one request gets
//! what several regions hold for a consumer. After a miss, any call here can be made again, and
//! goes on from where it stopped.

use super::moves::Moves;
use crate::read::{Directory, EdgeScan, Source, Stop};
use std::ops::Range;
use std::sync::Arc;

/// Where the frames of some subpartitions are. Those of the others are not found.
pub(crate) struct Placement {
    directory: Arc<Directory>,
    /// The sorted spans, in order.
    spans: Box<[Range<u64>]>,
    subpartitions: Range<u32>,
    /// What is known of the span that was asked for last, behind its start.
    known: Option<(u64, Known)>,
}

enum Known {
    Partly(EdgeScan),
    Wholly(Moves),
}

impl Placement {
    /// The directory is never moved, so it can be read from the copy as it is.
    pub(crate) fn new(
        directory: Arc<Directory>,
        spans: Box<[Range<u64>]>,
        subpartitions: Range<u32>,
    ) -> Self {
        Self { directory, spans, subpartitions, known: None }
    }

    /// Where a byte of the file is in the copy, and how many from there on lie together.
    fn locate(&mut self, offset: u64, copy: &mut dyn Source) -> Result<(u64, u64), Stop> {
        let next = self.spans.get(self.spans.partition_point(|span| span.end <= offset));
        let Some(span) = next.filter(|span| span.start <= offset) else {
            return Ok((offset, next.map_or(u64::MAX, |span| span.start) - offset));
        };
        if let Some(bytes) = self.directory.own_bytes_at(offset) {
            return Ok((offset, bytes));
        }
        self.known.take_if(|(start, _)| *start != span.start);
        let (_, known) =
            self.known.get_or_insert_with(|| (span.start, Known::Partly(EdgeScan::default())));
        loop {
            match known {
                Known::Partly(scan) => {
                    self.directory.scan_edges(scan, span, &self.subpartitions, copy)?;
                    *known = Known::Wholly(Moves::to_file(&scan.found).reversed());
                }
                Known::Wholly(moves) => {
                    let (at, bytes) = moves.follow(offset);
                    return Ok((at, bytes.min(span.end - offset)));
                }
            }
        }
    }
}

/// A copy's bytes in the order of its file.
pub(crate) struct Unsorted<'a> {
    pub(crate) placement: &'a mut Placement,
    pub(crate) copy: &'a mut dyn Source,
}

impl Source for Unsorted<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let mut filled = 0;
        while filled < buffer.len() {
            let (at, most) = self.placement.locate(offset + filled as u64, self.copy)?;
            let wanted = most.min((buffer.len() - filled) as u64) as usize;
            let count = self.copy.read(&mut buffer[filled..][..wanted], at)?;
            filled += count;
            if count < wanted {
                break;
            }
        }
        Ok(filled)
    }
}

#[cfg(feature = "jni")]
pub(crate) use ranges::RangeFinder;

#[cfg(feature = "jni")]
mod ranges {
    use super::{Placement, Range, Source, Stop};
    use crate::read::{Bookmark, Empties};
    use std::collections::VecDeque;

    /// Passing over this much costs less than another request.
    const JOINED_GAP_BYTES: u64 = 256 << 10;

    /// Finds the ranges of the copy that a view will read, in order, with near ones joined.
    pub(crate) struct RangeFinder {
        next: Option<Bookmark>,
        /// Frames that the directory has named, by their offsets in the file.
        unlocated: VecDeque<Range<u64>>,
        ranges: Vec<Range<u64>>,
    }

    impl RangeFinder {
        pub(crate) fn new() -> Self {
            Self { next: Some(Bookmark::default()), unlocated: VecDeque::new(), ranges: Vec::new() }
        }

        pub(crate) fn find(
            &mut self,
            placement: &mut Placement,
            copy: &mut dyn Source,
        ) -> Result<Vec<Range<u64>>, Stop> {
            loop {
                while let Some(frames) = self.unlocated.front_mut() {
                    while !frames.is_empty() {
                        let (at, most) = placement.locate(frames.start, copy)?;
                        let bytes = most.min(frames.end - frames.start);
                        join(&mut self.ranges, at..at + bytes);
                        frames.start += bytes;
                    }
                    self.unlocated.pop_front();
                }
                let Some(from) = self.next else { break };
                let Placement { directory, subpartitions, .. } = placement;
                let batch = directory.batch(subpartitions, from, Empties::Skip, copy)?;
                self.unlocated.extend(batch.extents.iter().map(|extent| extent.frames()));
                self.next = batch.next;
            }
            // Many copies are planned before any is read.
            placement.known = None;
            Ok(std::mem::take(&mut self.ranges))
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
}
