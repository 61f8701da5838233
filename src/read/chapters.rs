//! Finds extents through the directory of a file of version 2.

use super::directory_cache::{DirectoryCache, Entry};
#[cfg(feature = "command")]
use super::extent::Found;
use super::extent::{Batch, Bookmark, Content, Empties, Extent};
use super::source::{Source, Stop};
use crate::frame::{CHECK_BYTES, Flaw, Place, verify};
use crate::layout::{Chapter, GROUP_SUBPARTITIONS, Region, RegionKind, Row, Table, Tally};
use std::ops::Range;
use std::sync::Arc;

const MISFIT: Flaw = Flaw::Damage("the directory does not fit its regions");

pub(super) struct Chapters {
    pub(super) partition_id: u64,
    pub(super) list: Box<[Chapter]>,
    pub(super) cache: Arc<DirectoryCache>,
}

/// The rows of one group, read in step with the regions.
struct Rows<'a> {
    group: u32,
    /// With its check, or empty if the group has no piece.
    piece: Piece<'a>,
    offset: u64,
    read_bytes: u32,
}

enum Piece<'a> {
    InTable(&'a [u8]),
    Apart(Arc<[u8]>),
}

impl Rows<'_> {
    /// The group's row for the next unicast region.
    fn next(&mut self, region: &Region) -> Result<Row, Stop> {
        let groups = region.groups();
        if !groups.contains(&self.group) {
            let edge = if self.group < groups.start { Tally::default() } else { region.total };
            return Ok(Row([edge; _]));
        }
        let piece = match &self.piece {
            Piece::InTable(piece) => *piece,
            Piece::Apart(piece) => &**piece,
        };
        let mut rest = piece.get(CHECK_BYTES + self.read_bytes as usize..).unwrap_or_default();
        let before = rest.len();
        let row = Row::take(&mut rest, region).ok_or(Stop::Flawed(self.offset, MISFIT))?;
        self.read_bytes += (before - rest.len()) as u32;
        Ok(row)
    }
}

impl Chapters {
    pub(super) fn keep(&self, chapter: &Chapter, table: Table) -> Arc<Table> {
        let table = Arc::new(table);
        self.cache.put((self.partition_id, chapter.table().start), Entry::Table(table.clone()));
        table
    }

    /// Pieces that were read apart from their table leave the cache as they age.
    pub(super) fn forget(&self) {
        for chapter in &self.list {
            self.cache.remove((self.partition_id, chapter.table().start));
        }
    }

    fn table(&self, chapter: &Chapter, source: &mut dyn Source) -> Result<Arc<Table>, Stop> {
        if let Some(Entry::Table(table)) =
            self.cache.get((self.partition_id, chapter.table().start))
        {
            return Ok(table);
        }
        let table = Table::parse(source.load(chapter.first_read())?, chapter, self.partition_id);
        Ok(self.keep(chapter, table.map_err(|(offset, flaw)| Stop::Flawed(offset, flaw))?))
    }

    fn rows<'a>(
        &self,
        chapter: &Chapter,
        table: &'a Table,
        group: u32,
        source: &mut dyn Source,
    ) -> Result<Rows<'a>, Stop> {
        let (piece, offset) = match table.piece(group) {
            None => (Piece::InTable(&[]), chapter.table().start),
            Some(place) => match table.held(&place) {
                Some(piece) => (Piece::InTable(piece), place.start),
                None => (Piece::Apart(self.piece(place.clone(), source)?), place.start),
            },
        };
        Ok(Rows { group, piece, offset, read_bytes: 0 })
    }

    fn piece(&self, place: Range<u64>, source: &mut dyn Source) -> Result<Arc<[u8]>, Stop> {
        let (id, offset) = (self.partition_id, place.start);
        if let Some(Entry::Piece(piece)) = self.cache.get((id, offset)) {
            return Ok(piece);
        }
        let piece: Arc<[u8]> = source.load(place)?.into();
        verify(&piece, Place::in_file(id, offset)).map_err(|flaw| Stop::Flawed(offset, flaw))?;
        self.cache.put((id, offset), Entry::Piece(piece.clone()));
        Ok(piece)
    }

    pub(super) fn batch(
        &self,
        range: &Range<u32>,
        from: Bookmark,
        empties: Empties,
        source: &mut dyn Source,
    ) -> Result<Batch, Stop> {
        let Some(chapter) = self.list.get(from.part as usize) else { return Ok(Batch::default()) };
        let table = self.table(chapter, source)?;
        let groups = [range.start, range.end - 1].map(|end| end / GROUP_SUBPARTITIONS);
        let mut rows_of = |end: usize| -> Result<Rows<'_>, Stop> {
            let rows = self.rows(chapter, &table, groups[end], source)?;
            Ok(Rows { read_bytes: from.rows_bytes[end], ..rows })
        };
        let mut first = rows_of(0)?;
        let mut last = (groups[1] != groups[0]).then(|| rows_of(1)).transpose()?;
        let start_index = (range.start - groups[0] * GROUP_SUBPARTITIONS) as usize;
        let end_index = (range.end - groups[1] * GROUP_SUBPARTITIONS) as usize;

        // The file may have changed since an earlier batch, if its table left the cache.
        let regions = table.regions.get(from.region as usize..).unwrap_or_default();
        let mut batch = Batch::with_room_for(regions.len());
        for (region, number) in regions.iter().zip(from.region..) {
            if batch.is_full() {
                let rows_bytes = [first.read_bytes, last.map_or(0, |last| last.read_bytes)];
                batch.next = Some(Bookmark { part: from.part, region: number, rows_bytes });
                return Ok(batch);
            }
            let (start, total, content) = match &region.kind {
                RegionKind::Event(event) => {
                    batch.add_event(region.offset, table.event(event));
                    continue;
                }
                RegionKind::Broadcast => {
                    (0, region.total, Content::Broadcast(Some(region.total.frames)))
                }
                RegionKind::Unicast(_) => {
                    let row = first.next(region)?;
                    let end = match &mut last {
                        Some(last) => last.next(region)?.0[end_index],
                        None => row.0[end_index],
                    };
                    let start = row.0[start_index];
                    let total = end.minus(start).ok_or(Stop::Flawed(first.offset, MISFIT))?;
                    (start.bytes, total, Content::Unicast(Some(total.frames)))
                }
            };
            if total.bytes > 0 || empties == Empties::List {
                let offset = region.offset + u64::from(start);
                batch.extents.push(Extent { offset, bytes: total.bytes, content });
            }
        }
        let next = Bookmark { part: from.part + 1, ..Bookmark::default() };
        batch.next = (next.part < self.list.len() as u64).then_some(next);
        Ok(batch)
    }
}

/// How far a search for the edges of a span has come.
#[cfg(feature = "command")]
#[derive(Default)]
pub(crate) struct EdgeScan {
    pub(crate) found: Vec<crate::layout::Edges>,
    chapters_done: usize,
    /// In the present chapter: its first region among those found, and the groups that are done.
    within: Option<(usize, u32)>,
}

#[cfg(feature = "command")]
impl Chapters {
    pub(super) fn scan_edges(
        &self,
        scan: &mut EdgeScan,
        bytes: &Range<u64>,
        range: &Range<u32>,
        source: &mut dyn Source,
    ) -> Result<(), Stop> {
        let EdgeScan { found, chapters_done, within } = scan;
        let is_near = |own: &&Chapter| own.frames_start < bytes.end && bytes.start < own.offset;
        let is_within = |region: &Region| bytes.start <= region.offset && region.end() <= bytes.end;
        for chapter in self.list.iter().filter(is_near).skip(*chapters_done) {
            let table = self.table(chapter, source)?;
            let unicasts = table.regions.iter().filter(|region| !region.groups().is_empty());
            let unicasts = unicasts.take_while(|region| region.offset < bytes.end);
            let (first, groups_done) = within.get_or_insert_with(|| {
                let first = found.len();
                found.extend(unicasts.clone().filter(|region| is_within(region)).map(|region| {
                    let starts = Vec::with_capacity(range.len() + 1);
                    crate::layout::Edges { region: region.offset..region.end(), starts }
                }));
                (first, 0)
            });
            let groups = range.start / GROUP_SUBPARTITIONS..range.end.div_ceil(GROUP_SUBPARTITIONS);
            for group in groups.skip(*groups_done as usize) {
                let mut rows = self.rows(chapter, &table, group, source)?;
                let [from, to] = [range.start, range.end].map(|end| {
                    end.saturating_sub(group * GROUP_SUBPARTITIONS).min(GROUP_SUBPARTITIONS)
                        as usize
                });
                let mut wanted = found[*first..].iter_mut();
                for region in unicasts.clone() {
                    let row = rows.next(region)?.0;
                    let Some(edges) = is_within(region).then(|| wanted.next()).flatten() else {
                        continue;
                    };
                    if edges.starts.pop().is_some_and(|end| end != row[from].bytes) {
                        return Err(Stop::Flawed(rows.offset, MISFIT));
                    }
                    edges.starts.extend(row[from..=to].iter().map(|start| start.bytes));
                }
                *groups_done += 1;
            }
            (*chapters_done, *within) = (*chapters_done + 1, None);
        }
        Ok(())
    }

    pub(super) fn survey(&self, source: &mut dyn Source, visit: &mut dyn FnMut(Found)) {
        for chapter in &self.list {
            let table = self.table(chapter, source).map_err(|stop| visit(Found::Problem(stop)));
            let Ok(table) = table else { continue };
            for region in &table.regions {
                visit(Found::Region { is_event: matches!(region.kind, RegionKind::Event(_)) });
                if region.kind == RegionKind::Broadcast {
                    let (bytes, count) = (region.offset..region.end(), Some(region.total.frames));
                    visit(Found::Frames { subpartition: None, bytes, count });
                }
            }
            for group in table.groups() {
                self.rows(chapter, &table, group, source)
                    .and_then(|rows| survey_group(&table, rows, visit))
                    .unwrap_or_else(|stop| visit(Found::Problem(stop)));
            }
        }
    }
}

#[cfg(feature = "command")]
fn survey_group(table: &Table, mut rows: Rows, visit: &mut dyn FnMut(Found)) -> Result<(), Stop> {
    let group = rows.group;
    for region in table.regions.iter().filter(|region| region.groups().contains(&group)) {
        let row = rows.next(region)?.0;
        for (ends, subpartition) in row.windows(2).zip(group * GROUP_SUBPARTITIONS..) {
            let [start, end] = [0, 1].map(|end| region.offset + u64::from(ends[end].bytes));
            let count = Some(ends[1].frames - ends[0].frames);
            visit(Found::Frames { subpartition: Some(subpartition), bytes: start..end, count });
        }
    }
    Ok(())
}
