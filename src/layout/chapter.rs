//! One chapter of a file's directory: a table of regions, and a piece for each 16 subpartitions.
//!
//! A piece has a row for each unicast region that spans any of its subpartitions. A row says where
//! in the region they start, so a range of any width needs only the pieces of its two ends.

use super::numbers::{put_varint, take_varint};
use crate::frame::{CHECK_BYTES, Flaw, Place, verify};
use crate::limits::{MAX_FRAME_BYTES, MAX_SUBPARTITIONS};
use std::ops::Range;

/// The subpartitions that share a piece.
pub(crate) const GROUP_SUBPARTITIONS: u32 = u16::BITS;
/// The longest table or piece that a reader takes.
const MAX_ITEM_BYTES: u32 = 1 << 20;
/// A chapter up to this long is read whole, which saves a read for each piece.
const WHOLE_BYTES: u64 = 32 << 10;

/// Where a chapter is: its pieces, and then its table.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chapter {
    /// Its regions lie between here and `offset`.
    pub(crate) frames_start: u64,
    pub(crate) offset: u64,
    pub(crate) pieces_bytes: u32,
    pub(crate) table_bytes: u32,
}

impl Chapter {
    pub(crate) fn table(&self) -> Range<u64> {
        let start = self.offset + u64::from(self.pieces_bytes);
        start..start + u64::from(self.table_bytes)
    }

    /// The bytes that a [`Table`] is made from.
    pub(crate) fn first_read(&self) -> Range<u64> {
        let table = self.table();
        if table.end - self.offset <= WHOLE_BYTES { self.offset..table.end } else { table }
    }

    pub(super) fn has_plausible_table(&self) -> bool {
        (CHECK_BYTES as u32..=MAX_ITEM_BYTES).contains(&self.table_bytes)
    }
}

/// An amount of frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) bytes: u32,
    pub(crate) frames: u32,
}

impl Tally {
    pub(crate) fn plus(self, other: Self) -> Option<Self> {
        let bytes = self.bytes.checked_add(other.bytes)?;
        Some(Self { bytes, frames: self.frames.checked_add(other.frames)? })
    }

    pub(crate) fn minus(self, other: Self) -> Option<Self> {
        let bytes = self.bytes.checked_sub(other.bytes)?;
        Some(Self { bytes, frames: self.frames.checked_sub(other.frames)? })
    }

    fn put(self, bytes: &mut Vec<u8>) {
        put_varint(bytes, self.bytes);
        put_varint(bytes, self.frames);
    }

    #[inline]
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self { bytes: take_varint(bytes)?, frames: take_varint(bytes)? })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum RegionKind {
    /// Frames in subpartition order. Subpartitions outside this span have none.
    Unicast(Range<u32>),
    /// Frames that every subpartition reads.
    Broadcast,
    /// No frames, but an event that every subpartition reads: these bytes of the table.
    Event(Range<u32>),
}

const UNICAST: u8 = 1;
const BROADCAST: u8 = 2;
const EVENT: u8 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(crate) kind: RegionKind,
    pub(crate) offset: u64,
    pub(crate) total: Tally,
}

impl Region {
    pub(crate) fn end(&self) -> u64 {
        self.offset + u64::from(self.total.bytes)
    }

    /// The groups whose pieces have a row for this region.
    pub(crate) fn groups(&self) -> Range<u32> {
        match &self.kind {
            RegionKind::Unicast(span) => {
                span.start / GROUP_SUBPARTITIONS..span.end.div_ceil(GROUP_SUBPARTITIONS)
            }
            _ => 0..0,
        }
    }
}

/// A unicast region, and where in it some subpartitions start, and the last of them ends.
#[cfg(feature = "command")]
pub(crate) struct Edges {
    pub(crate) region: Range<u64>,
    pub(crate) starts: Vec<u32>,
}

/// Where in a region each subpartition of a group starts, and where the last one ends.
pub(crate) struct Row(pub(crate) [Tally; GROUP_SUBPARTITIONS as usize + 1]);

impl Row {
    /// Appends the row of a group that starts at `start`, and has these extents.
    pub(crate) fn put(
        bytes: &mut Vec<u8>,
        start: Tally,
        extents: &[Tally; GROUP_SUBPARTITIONS as usize],
    ) {
        start.put(bytes);
        let has_frames = |extent: &&Tally| extent.bytes > 0;
        let bit = |bits: u16, extent| bits << 1 | u16::from(has_frames(&extent));
        bytes.extend(extents.iter().rev().fold(0, bit).to_le_bytes());
        extents.iter().filter(has_frames).for_each(|extent| extent.put(bytes));
    }

    /// Takes a row off the start of `bytes`. `None` unless it fits `region`.
    pub(crate) fn take(bytes: &mut &[u8], region: &Region) -> Option<Self> {
        let mut reached = Tally::take(bytes)?;
        let mut row = [reached; GROUP_SUBPARTITIONS as usize + 1];
        let bits = u16::from_le_bytes(*bytes.split_off(..2)?.first_chunk()?);
        for (bit, end) in row[1..].iter_mut().enumerate() {
            if bits >> bit & 1 != 0 {
                reached = reached.plus(Tally::take(bytes)?)?;
            }
            *end = reached;
        }
        region.total.minus(reached).map(|_| Self(row))
    }
}

/// The regions of a table that is being written.
#[derive(Default)]
pub(crate) struct TableBuilder {
    regions: Vec<u8>,
    count: u32,
    /// Of the last region with frames.
    end: u64,
}

impl TableBuilder {
    pub(crate) fn regions(&self) -> u32 {
        self.count
    }

    pub(crate) fn bytes(&self) -> usize {
        self.regions.len()
    }

    pub(crate) fn add_frames(&mut self, region: &Region) {
        let span = if let RegionKind::Unicast(span) = &region.kind { Some(span) } else { None };
        self.regions.push(if span.is_some() { UNICAST } else { BROADCAST });
        put_varint(&mut self.regions, region.offset - self.end);
        region.total.put(&mut self.regions);
        if let Some(span) = span {
            put_varint(&mut self.regions, span.start);
            put_varint(&mut self.regions, span.end - span.start);
        }
        self.end = region.end();
        self.count += 1;
    }

    pub(crate) fn add_event(&mut self, event: &[u8]) {
        self.regions.push(EVENT);
        put_varint(&mut self.regions, event.len() as u64);
        self.regions.extend(event);
        self.count += 1;
    }

    /// Appends all but the check. The pieces have these lengths, from `first_group` on.
    pub(crate) fn put(&self, bytes: &mut Vec<u8>, first_group: u32, pieces_bytes: &[u32]) {
        put_varint(bytes, first_group);
        put_varint(bytes, pieces_bytes.len() as u64);
        pieces_bytes.iter().for_each(|&length| put_varint(bytes, length));
        bytes.extend(&self.regions);
    }
}

/// A chapter's table, checked and parsed.
pub(crate) struct Table {
    pub(crate) regions: Box<[Region]>,
    first_group: u32,
    /// How far into the chapter each piece starts, and where the last one ends.
    piece_starts: Box<[u32]>,
    offset: u64,
    /// The checked pieces, if the chapter was read whole, and then the table.
    bytes: Box<[u8]>,
    table_start: usize,
}

impl Table {
    /// Takes the bytes of [`Chapter::first_read`]. An error has the offset of the flawed item.
    pub(crate) fn parse(
        bytes: Box<[u8]>,
        chapter: &Chapter,
        partition_id: u64,
    ) -> Result<Self, (u64, Flaw)> {
        let (offset, table_start) =
            (chapter.table().start, bytes.len() - chapter.table_bytes as usize);
        let check = |item: &[u8], offset| {
            verify(item, Place::in_file(partition_id, offset)).map_err(|flaw| (offset, flaw))
        };
        check(&bytes[table_start..], offset)?;
        let table = Self::from_checked(bytes, table_start, chapter)
            .ok_or((offset, Flaw::Damage("invalid table of regions")))?;
        for piece in table.groups().filter_map(|group| table.piece(group)) {
            table.held(&piece).map_or(Ok(()), |bytes| check(bytes, piece.start))?;
        }
        Ok(table)
    }

    fn from_checked(bytes: Box<[u8]>, table_start: usize, chapter: &Chapter) -> Option<Self> {
        let rest = &mut &bytes[table_start + CHECK_BYTES..];
        let (first_group, groups): (u32, u32) = (take_varint(rest)?, take_varint(rest)?);
        if first_group.checked_add(groups)? > MAX_SUBPARTITIONS / GROUP_SUBPARTITIONS {
            return None;
        }
        let mut piece_starts = Vec::with_capacity(groups as usize + 1);
        let mut reached = 0u32;
        for _ in 0..groups {
            let length = take_varint(rest)?;
            if length != 0 && !(CHECK_BYTES as u32..=MAX_ITEM_BYTES).contains(&length) {
                return None;
            }
            piece_starts.push(reached);
            reached = reached.checked_add(length)?;
        }
        piece_starts.push(reached);

        let (mut regions, mut end) = (Vec::new(), 0);
        while !rest.is_empty() {
            let region = take_region(rest, bytes.len(), end, chapter)?;
            end = region.end();
            regions.push(region);
        }
        (reached == chapter.pieces_bytes).then(|| Self {
            regions: regions.into(),
            first_group,
            piece_starts: piece_starts.into(),
            offset: chapter.offset,
            bytes,
            table_start,
        })
    }

    /// No group outside these has a piece.
    pub(crate) fn groups(&self) -> Range<u32> {
        self.first_group..self.first_group + self.piece_starts.len() as u32 - 1
    }

    /// Where in the file the group's piece is, if it has one.
    pub(crate) fn piece(&self, group: u32) -> Option<Range<u64>> {
        let index = group.checked_sub(self.first_group)? as usize;
        let &[start, end] = self.piece_starts.get(index..)?.first_chunk()?;
        (start < end).then(|| self.offset + u64::from(start)..self.offset + u64::from(end))
    }

    /// The bytes of a piece, if they came with the table.
    pub(crate) fn held(&self, piece: &Range<u64>) -> Option<&[u8]> {
        let within = (piece.start - self.offset) as usize..(piece.end - self.offset) as usize;
        self.bytes[..self.table_start].get(within)
    }

    pub(crate) fn event(&self, bytes: &Range<u32>) -> &[u8] {
        &self.bytes[bytes.start as usize..bytes.end as usize]
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.regions)
            + size_of_val(&*self.piece_starts)
            + self.bytes.len()
    }
}

/// `rest` is the end of `all_bytes` bytes, and the region before this one ends at `end`.
fn take_region(rest: &mut &[u8], all_bytes: usize, end: u64, chapter: &Chapter) -> Option<Region> {
    let kind = *rest.split_off_first()?;
    if kind == EVENT {
        let length = take_varint(rest).filter(|&length| length < MAX_FRAME_BYTES)?;
        let start = all_bytes - rest.len();
        rest.split_off(..length)?;
        let kind = RegionKind::Event(start as u32..(start + length) as u32);
        return Some(Region { kind, offset: end, total: Tally::default() });
    }
    let (offset, total) = (end.checked_add(take_varint(rest)?)?, Tally::take(rest)?);
    let kind = match kind {
        UNICAST => {
            let start: u32 = take_varint(rest)?;
            let span = start..start.checked_add(take_varint(rest)?)?;
            RegionKind::Unicast(Some(span).filter(|span| span.end <= MAX_SUBPARTITIONS)?)
        }
        BROADCAST => RegionKind::Broadcast,
        _ => return None,
    };
    let fits =
        offset >= chapter.frames_start && offset.checked_add(total.bytes.into())? <= chapter.offset;
    fits.then_some(Region { kind, offset, total })
}
