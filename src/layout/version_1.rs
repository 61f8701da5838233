//! Files of version 1, which have no directory: a chain of regions, each behind its own index.

use super::numbers::u32_at;
use crate::frame::{CHECK_BYTES, Flaw, Place, verify};
use crate::limits::{MAX_PARTITION_BYTES, MAX_SUBPARTITIONS};
use std::ops::Range;

pub(crate) const REGION_HEADER_BYTES: usize = 20;
pub(crate) const INDEX_ENTRY_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum RegionKind {
    /// Frames in subpartition order, behind an index.
    Unicast = 1,
    /// Frames that every subpartition reads.
    Broadcast = 2,
    /// One raw frame that every subpartition reads.
    Event = 3,
    /// The last region of a finished file. It may hold one mark for each subpartition.
    End = 4,
}

#[derive(Clone, Debug)]
pub(crate) struct Region {
    /// Where the region's header is in the file.
    pub(crate) offset: u64,
    pub(crate) kind: RegionKind,
    /// The subpartitions that the index covers. The others have nothing here.
    pub(crate) span: Range<u32>,
    pub(crate) data_bytes: u32,
}

impl Region {
    pub(crate) fn parse(
        bytes: &[u8; REGION_HEADER_BYTES],
        partition_id: u64,
        offset: u64,
    ) -> Result<Self, Flaw> {
        const INVALID: Flaw = Flaw::Damage("invalid region header");
        verify(bytes, Place::in_file(partition_id, offset))?;
        let kinds =
            [RegionKind::Unicast, RegionKind::Broadcast, RegionKind::Event, RegionKind::End];
        let kind = kinds.into_iter().find(|&kind| kind as u32 == u32_at(bytes, 4));
        let span = u32_at(bytes, 8)..u32_at(bytes, 12);
        if span.start > span.end || span.end > MAX_SUBPARTITIONS || offset > MAX_PARTITION_BYTES {
            return Err(INVALID);
        }
        Ok(Self { offset, kind: kind.ok_or(INVALID)?, span, data_bytes: u32_at(bytes, 16) })
    }

    /// Where the index says how far into the data `subpartition` starts. The first has no entry.
    pub(crate) fn entry_offset(&self, subpartition: u32) -> u64 {
        let entries_before = u64::from((subpartition - self.span.start).saturating_sub(1));
        self.offset + REGION_HEADER_BYTES as u64 + entries_before * INDEX_ENTRY_BYTES as u64
    }

    pub(crate) fn data(&self) -> Range<u64> {
        let start = self.entry_offset(self.span.end);
        start..start + u64::from(self.data_bytes)
    }
}

pub(crate) fn parse_index_entry(
    bytes: &[u8; INDEX_ENTRY_BYTES],
    place: Place,
) -> Result<u32, Flaw> {
    verify(bytes, place).map(|()| u32_at(bytes, CHECK_BYTES))
}
