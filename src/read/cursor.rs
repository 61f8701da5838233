//! A reader's place among the extents of a range of subpartitions.

use super::directory::Directory;
use super::extent::{Batch, Bookmark, Content, Empties, Extent};
use super::source::{Source, Stop};
use crate::frame::Flaw;
use crate::layout::Tally;
use std::ops::Range;
use std::sync::Arc;

pub(crate) const MISCOUNTED: Flaw =
    Flaw::Damage("the directory counts other frames than are there");

/// What a cursor points at.
pub(crate) enum Step<'a> {
    Frames(Run),
    Event(&'a [u8]),
    End,
}

/// Frames that lie side by side in the file.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) bytes: Range<u64>,
    pub(crate) position: u64,
    /// How often the run is read again: broadcasts come once for each subpartition.
    pub(crate) repeats: u32,
    /// Whether one frame is all that is left of this pass.
    pub(crate) is_at_last_frame: bool,
}

impl Run {
    pub(crate) fn bytes_left_this_pass(&self) -> u64 {
        self.bytes.end - self.position
    }

    pub(crate) fn bytes_left(&self) -> u64 {
        self.bytes_left_this_pass() + u64::from(self.repeats) * (self.bytes.end - self.bytes.start)
    }
}

#[derive(Clone)]
pub(crate) struct Cursor {
    directory: Arc<Directory>,
    subpartitions: Range<u32>,
    batch: Batch,
    /// Of the current extent in the batch.
    index: usize,
    /// The passes over that extent that are done, and how far this one has come.
    passes: u32,
    read: Tally,
    /// Where the frames of the extent before it end.
    passed_offset: u64,
}

impl Cursor {
    pub(crate) fn new(directory: Arc<Directory>, subpartitions: Range<u32>) -> Self {
        Self {
            directory,
            subpartitions,
            batch: Batch { next: Some(Bookmark::default()), ..Batch::default() },
            index: 0,
            passes: 0,
            read: Tally::default(),
            passed_offset: 0,
        }
    }

    pub(crate) fn partition_id(&self) -> u64 {
        self.directory.partition_id()
    }

    /// After a miss, the cursor can simply be asked again.
    pub(crate) fn step(&mut self, source: &mut dyn Source) -> Result<Step<'_>, Stop> {
        while let Some(from) = self.awaited() {
            self.batch = self.directory.batch(&self.subpartitions, from, Empties::Skip, source)?;
            self.index = 0;
        }
        let Some(extent) = self.batch.extents.get(self.index) else { return Ok(Step::End) };
        Ok(match extent.content {
            Content::Event(start) => {
                Step::Event(&self.batch.events[start as usize..][..extent.bytes as usize])
            }
            _ => Step::Frames(Run {
                bytes: extent.frames(),
                position: extent.offset + u64::from(self.read.bytes),
                repeats: self.repeats(extent),
                is_at_last_frame: extent.frame_count() == Some(self.read.frames + 1),
            }),
        })
    }

    /// Where the directory must be read, if the cursor cannot go on without that.
    pub(super) fn awaited(&self) -> Option<Bookmark> {
        self.batch.next.filter(|_| self.index == self.batch.extents.len())
    }

    fn repeats(&self, extent: &Extent) -> u32 {
        match extent.content {
            Content::Unicast(_) => 0,
            _ => self.subpartitions.len() as u32 - 1 - self.passes,
        }
    }

    /// Moves past frames of the current run. At its end, they must be as many as were written.
    pub(super) fn pass_frames(&mut self, frames: Tally) -> Result<(), Stop> {
        let extent = self.batch.extents[self.index];
        self.read.bytes += frames.bytes;
        self.read.frames += frames.frames;
        if self.read.bytes == extent.bytes {
            if extent.frame_count().is_some_and(|count| count != self.read.frames) {
                return Err(Stop::Flawed(extent.offset, MISCOUNTED));
            }
            self.end_pass();
        }
        Ok(())
    }

    /// Moves past one copy of the current event, or of the current run.
    pub(super) fn end_pass(&mut self) {
        match self.repeats(&self.batch.extents[self.index]) {
            0 => self.skip_extent(),
            _ => (self.passes, self.read) = (self.passes + 1, Tally::default()),
        }
    }

    pub(super) fn skip_extent(&mut self) {
        self.passed_offset = self.passed_offset.max(self.batch.extents[self.index].frames().end);
        (self.index, self.passes, self.read) = (self.index + 1, 0, Tally::default());
    }

    /// The cursor reads no frame below this offset any more.
    pub(crate) fn lowest_offset(&self) -> u64 {
        self.batch.extents.get(self.index).map_or(self.passed_offset, |extent| {
            let read_bytes = if self.repeats(extent) > 0 { 0 } else { self.read.bytes };
            self.passed_offset.max(extent.offset + u64::from(read_bytes))
        })
    }
}
