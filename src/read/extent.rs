//! What a directory tells a reader, whatever the file's version.

use std::ops::Range;

/// Bounds the memory of a view, however large its file is.
const BATCH_EXTENTS: usize = 128;
const BATCH_EVENT_BYTES: usize = 2 << 10;

/// What one region holds for a range of subpartitions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub(crate) offset: u64,
    /// Of its frames in the file, or of its event.
    pub(crate) bytes: u32,
    pub(crate) content: Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// So many frames. Version 1 does not count them.
    Unicast(Option<u32>),
    /// So many frames, which come once for each subpartition.
    Broadcast(Option<u32>),
    /// An event, which starts here in [`Batch::events`], and comes once for each subpartition.
    Event(u32),
}

impl Extent {
    pub(crate) fn frame_count(&self) -> Option<u32> {
        match self.content {
            Content::Unicast(count) | Content::Broadcast(count) => count,
            Content::Event(_) => None,
        }
    }

    /// Where its frames are in the file.
    pub(crate) fn frames(&self) -> Range<u64> {
        let is_event = matches!(self.content, Content::Event(_));
        self.offset..self.offset + if is_event { 0 } else { self.bytes.into() }
    }
}

/// Where in a directory a batch starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bookmark {
    /// A chapter's number or, in version 1, how far behind the header a region is.
    pub(super) part: u64,
    pub(super) region: u32,
    /// How far the pieces of the range's two ends have been read.
    pub(super) rows_bytes: [u32; 2],
}

/// What the next few regions hold for a range.
#[derive(Clone, Debug, Default)]
pub(crate) struct Batch {
    pub(crate) extents: Vec<Extent>,
    pub(super) events: Vec<u8>,
    /// `None` after the last region.
    pub(crate) next: Option<Bookmark>,
}

impl Batch {
    pub(super) fn with_room_for(regions: usize) -> Self {
        Self { extents: Vec::with_capacity(regions.min(BATCH_EXTENTS)), ..Self::default() }
    }

    pub(super) fn is_full(&self) -> bool {
        self.extents.len() >= BATCH_EXTENTS || self.events.len() >= BATCH_EVENT_BYTES
    }

    pub(super) fn add_event(&mut self, offset: u64, event: &[u8]) {
        if self.events.capacity() == 0 {
            self.events.reserve(128);
        }
        let content = Content::Event(self.events.len() as u32);
        self.extents.push(Extent { offset, bytes: event.len() as u32, content });
        self.events.extend(event);
    }
}

/// Whether a batch lists the unicast regions in which its range has no frames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Empties {
    Skip,
    List,
}

/// One step of a survey of a whole file.
#[cfg(feature = "command")]
pub(crate) enum Found {
    Region {
        is_event: bool,
    },
    /// The frames of one subpartition in one region, or else those for all.
    Frames {
        subpartition: Option<u32>,
        bytes: Range<u64>,
        count: Option<u32>,
    },
    /// The frame in which version 1 keeps an event.
    EventFrame(Range<u64>),
    /// Damage to the directory. The survey goes on with what it can still reach.
    Problem(super::source::Stop),
}
