//! The chapter of the directory that is being written, in bounded memory.
//!
//! Rows that outgrow their memory are set aside in the file. When the chapter closes they are read
//! back, so that each piece is in one place, and a reader gets it with one read.

use super::tail::Tail;
use crate::error::Result;
use crate::frame::{CHECK_BYTES, verify};
use crate::layout::{Chapter, GROUP_SUBPARTITIONS, Region, RegionKind, Row, TableBuilder, Tally};
use std::io::IoSliceMut;
use std::ops::Range;

const GROUP: usize = GROUP_SUBPARTITIONS as usize;
/// The rows that stay in memory, and those that are read back at a time.
const ROWS_BYTES: usize = 1 << 20;
/// A chapter closes at any of these, which bound the memory of its writer and of its readers.
const MAX_REGIONS: u32 = 4096;
const MAX_TABLE_BYTES: usize = 256 << 10;
const MAX_PIECE_BYTES: u32 = 256 << 10;
const MAX_PARTS_SET_ASIDE: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Draft {
    table: TableBuilder,
    /// For each group, the rows that are in memory.
    rows: Vec<Vec<u8>>,
    rows_bytes: usize,
    /// For each group, the length of all its rows.
    group_bytes: Vec<u32>,
    has_full_rows: bool,
    set_aside: Vec<SetAside>,
}

/// One checked part for each group that had rows in memory, back to back in the file.
struct SetAside {
    /// Of the first part that has not been read back.
    offset: u64,
    parts_bytes: Box<[u32]>,
}

impl Draft {
    pub(super) fn is_empty(&self) -> bool {
        self.table.regions() == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.table.regions() >= MAX_REGIONS
            || self.table.bytes() >= MAX_TABLE_BYTES
            || self.has_full_rows
            || self.set_aside.len() * self.rows.len() >= MAX_PARTS_SET_ASIDE
    }

    pub(super) fn add_event(&mut self, event: &[u8]) {
        self.table.add_event(event);
    }

    /// Adds a region that has been written, with the extent of each subpartition of its span.
    pub(super) fn add_frames(
        &mut self,
        region: &Region,
        extents: &[Tally],
        tail: &mut Tail,
    ) -> Result<()> {
        self.table.add_frames(region);
        let RegionKind::Unicast(span) = &region.kind else { return Ok(()) };
        let groups = self.rows.len().max(region.groups().end as usize);
        self.rows.resize_with(groups, Vec::new);
        self.group_bytes.resize(groups, 0);

        let (mut extents, mut start) = (extents.iter(), Tally::default());
        for group in region.groups().map(|group| group as usize) {
            let mut own = [Tally::default(); GROUP];
            let skipped = (span.start as usize).saturating_sub(group * GROUP);
            own[skipped..].iter_mut().zip(&mut extents).for_each(|(own, extent)| *own = *extent);
            let rows = &mut self.rows[group];
            let before = rows.len();
            rows.reserve(4 * GROUP);
            Row::put(rows, start, &own);
            start = own.into_iter().try_fold(start, Tally::plus).expect("within the region");
            self.rows_bytes += rows.len() - before;
            self.group_bytes[group] += (rows.len() - before) as u32;
            self.has_full_rows |= self.group_bytes[group] >= MAX_PIECE_BYTES;
        }
        // A file that may go cannot be read back.
        self.has_full_rows |= self.rows_bytes >= ROWS_BYTES && tail.mirror.is_some();
        if self.rows_bytes >= ROWS_BYTES && !self.is_full() {
            self.set_rows_aside(tail)?;
        }
        Ok(())
    }

    fn set_rows_aside(&mut self, tail: &mut Tail) -> Result<()> {
        let offset = tail.end();
        let add_part = |rows: Vec<u8>| match rows.len() {
            0 => 0,
            _ => tail.add_item(|bytes| bytes.extend(rows)),
        };
        let parts_bytes = self.rows.iter_mut().map(std::mem::take).map(add_part).collect();
        self.set_aside.push(SetAside { offset, parts_bytes });
        self.rows_bytes = 0;
        tail.write(&[])
    }

    /// Adds the pieces and the table to the file. The bytes of the chapter's first read are left
    /// waiting in `tail`.
    pub(super) fn close(mut self, frames_start: u64, tail: &mut Tail) -> Result<Chapter> {
        let offset = tail.end();
        let groups = self.rows.len();
        let first_group = self.group_bytes.iter().position(|&bytes| bytes > 0).unwrap_or(groups);
        let mut pieces_bytes = Vec::with_capacity(groups - first_group);
        let mut band = first_group..first_group;
        while band.end < groups {
            if !band.is_empty() {
                tail.write(&[])?;
            }
            band = self.band_from(band.end);
            for rows in self.take_band(band.clone(), tail)? {
                let is_empty = rows.is_empty();
                pieces_bytes.push(if is_empty { 0 } else { tail.add_item(|to| to.extend(rows)) });
            }
        }
        let table_bytes =
            tail.add_item(|bytes| self.table.put(bytes, first_group as u32, &pieces_bytes));
        Ok(Chapter { frames_start, offset, pieces_bytes: pieces_bytes.iter().sum(), table_bytes })
    }

    /// As many groups as have their rows put together at a time.
    fn band_from(&self, start: usize) -> Range<usize> {
        let (mut end, mut bytes) = (start, 0);
        while end < self.rows.len() && bytes < ROWS_BYTES {
            bytes += self.group_bytes[end] as usize;
            end += 1;
        }
        start..end
    }

    /// All rows of each group of the band. Bands must be taken in order.
    fn take_band(&mut self, band: Range<usize>, tail: &Tail) -> Result<Vec<Vec<u8>>> {
        let newest = self.rows[band.clone()].iter_mut().map(std::mem::take);
        if self.set_aside.is_empty() {
            return Ok(newest.collect());
        }
        let with_room = |&bytes: &u32| Vec::with_capacity(bytes as usize);
        let mut all: Vec<Vec<u8>> = self.group_bytes[band.clone()].iter().map(with_room).collect();
        let (file, mut buffer) = (&tail.file, Vec::new());
        for SetAside { offset, parts_bytes } in &mut self.set_aside {
            let lengths = parts_bytes.iter().skip(band.start).take(band.len());
            buffer.resize(lengths.clone().sum::<u32>() as usize, 0);
            file.read(&*file.open()?, &mut [IoSliceMut::new(&mut buffer)], *offset)?;
            let mut parts = &buffer[..];
            for (rows, &length) in all.iter_mut().zip(lengths).filter(|(_, length)| **length > 0) {
                let part;
                (part, parts) = parts.split_at(length as usize);
                verify(part, tail.place(*offset)).map_err(|flaw| file.damage(*offset, flaw))?;
                rows.extend(&part[CHECK_BYTES..]);
                *offset += u64::from(length);
            }
        }
        all.iter_mut().zip(newest).for_each(|(rows, newest)| rows.extend(newest));
        Ok(all)
    }
}
