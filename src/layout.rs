//! The layout of a partition's file. `docs/format.md` has the byte map.
//!
//! A file is a header and a chain of regions, each with its own index. Nothing about it has to be
//! kept in memory, however large it grows.

use crate::frame::{CHECK_BYTES, FORMAT_VERSION, Flaw, Place, stamp, verify};
use crate::limits::{MAX_PARTITION_BYTES, MAX_SUBPARTITIONS};
use std::ops::Range;

pub(crate) const FILE_EXTENSION: &str = "spill";
pub(crate) const FILE_MAGIC: [u8; 8] = *b"SPILLWAY";
pub(crate) const FILE_HEADER_BYTES: usize = 32;
pub(crate) const REGION_HEADER_BYTES: usize = 20;
pub(crate) const INDEX_ENTRY_BYTES: usize = 8;
/// Marks a freed subpartition in the end region. It is several flipped bits away from zero.
pub(crate) const FREED_MARK: u8 = 0xFF;

fn u32_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"))
}

fn put_u32(bytes: &mut [u8], at: usize, value: u32) {
    bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FileHeader {
    pub(crate) partition_id: u64,
    pub(crate) subpartitions: u32,
    pub(crate) self_delimiting: bool,
}

impl FileHeader {
    pub(crate) fn to_bytes(self) -> [u8; FILE_HEADER_BYTES] {
        let mut bytes = [0; FILE_HEADER_BYTES];
        bytes[..8].copy_from_slice(&FILE_MAGIC);
        put_u32(&mut bytes, 8, FORMAT_VERSION.into());
        put_u32(&mut bytes, 16, self.subpartitions);
        put_u32(&mut bytes, 20, self.self_delimiting.into());
        bytes[24..].copy_from_slice(&self.partition_id.to_le_bytes());
        stamp(&mut bytes[12..], Place::NOWHERE);
        bytes
    }

    /// A store never needs this: it knows its partitions, and each check is tied to their ids.
    #[cfg(feature = "cli")]
    pub(crate) fn parse(bytes: &[u8; FILE_HEADER_BYTES]) -> Result<Self, Flaw> {
        if u32_at(bytes, 8) != u32::from(FORMAT_VERSION) {
            return Err(Flaw::Version(u32_at(bytes, 8)));
        }
        verify(&bytes[12..], Place::NOWHERE)?;
        let subpartitions =
            Some(u32_at(bytes, 16)).filter(|count| (1..=MAX_SUBPARTITIONS).contains(count));
        Ok(Self {
            partition_id: u64::from(u32_at(bytes, 24)) | u64::from(u32_at(bytes, 28)) << 32,
            subpartitions: subpartitions.ok_or(Flaw::Damage("invalid file header"))?,
            self_delimiting: u32_at(bytes, 20) == 1,
        })
    }
}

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
    pub(crate) fn to_bytes(&self, partition_id: u64) -> [u8; REGION_HEADER_BYTES] {
        let mut bytes = [0; REGION_HEADER_BYTES];
        put_u32(&mut bytes, 4, self.kind as u32);
        put_u32(&mut bytes, 8, self.span.start);
        put_u32(&mut bytes, 12, self.span.end);
        put_u32(&mut bytes, 16, self.data_bytes);
        stamp(&mut bytes, Place::in_file(partition_id, self.offset));
        bytes
    }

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

pub(crate) fn index_entry(data_offset: u32, place: Place) -> [u8; INDEX_ENTRY_BYTES] {
    let mut bytes = [0; INDEX_ENTRY_BYTES];
    put_u32(&mut bytes, CHECK_BYTES, data_offset);
    stamp(&mut bytes, place);
    bytes
}

pub(crate) fn parse_index_entry(
    bytes: &[u8; INDEX_ENTRY_BYTES],
    place: Place,
) -> Result<u32, Flaw> {
    verify(bytes, place).map(|()| u32_at(bytes, CHECK_BYTES))
}

#[cfg(all(test, not(spillway_loom)))]
mod golden;
