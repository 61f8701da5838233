//! Follows the chain of regions, and finds in each the bytes of a range of subpartitions.

use super::source::{Source, Stop};
use crate::frame::{Flaw, Place};
use crate::layout::{
    FILE_HEADER_BYTES, INDEX_ENTRY_BYTES, REGION_HEADER_BYTES, Region, RegionKind,
    parse_index_entry,
};
use std::ops::Range;

/// Frames that lie side by side in the file.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub(crate) is_event: bool,
    pub(crate) bytes: Range<u64>,
    pub(crate) position: u64,
    /// How often the run is read again: broadcasts come once for each subpartition.
    pub(crate) repeats: u32,
}

impl Run {
    pub(crate) fn bytes_left_this_pass(&self) -> u64 {
        self.bytes.end - self.position
    }

    pub(crate) fn bytes_left(&self) -> u64 {
        self.bytes_left_this_pass() + u64::from(self.repeats) * (self.bytes.end - self.bytes.start)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    pub(crate) partition_id: u64,
    subpartitions: Range<u32>,
    run: Option<Run>,
    next_region: u64,
    /// Where the writer put the end region. Only a walk that lands there has seen everything.
    end: u64,
}

impl Cursor {
    pub(crate) fn new(partition_id: u64, subpartitions: Range<u32>, end: u64) -> Self {
        Self { partition_id, subpartitions, run: None, next_region: FILE_HEADER_BYTES as u64, end }
    }

    /// The run to read, or `None` at the end. After a miss, the cursor can simply be asked again.
    pub(crate) fn run(&mut self, source: &mut dyn Source) -> Result<Option<Run>, Stop> {
        while self.run.is_none() && self.next_region < self.end {
            let region = read_region(source, self.partition_id, self.next_region)?;
            let (bytes, repeats) = match region.kind {
                RegionKind::Unicast => {
                    let mut start = |of| start_of(source, self.partition_id, &region, of);
                    (start(self.subpartitions.start)?..start(self.subpartitions.end)?, 0)
                }
                _ => (region.data(), self.subpartitions.len() as u32 - 1),
            };
            if region.kind == RegionKind::End
                || region.data().end > self.end
                || bytes.start > bytes.end
            {
                return Err(Stop::Flawed(
                    region.offset,
                    Flaw::Damage("the region does not fit the file"),
                ));
            }
            self.next_region = region.data().end;
            self.run = (!bytes.is_empty()).then(|| Run {
                is_event: region.kind == RegionKind::Event,
                position: bytes.start,
                bytes,
                repeats,
            });
        }
        Ok(self.run.clone())
    }

    /// Moves past `bytes` of the current pass over the run.
    pub(crate) fn advance(&mut self, bytes: u64) {
        let Some(run) = &mut self.run else { return };
        run.position += bytes;
        if run.position == run.bytes.end {
            match run.repeats.checked_sub(1) {
                Some(repeats) => (run.repeats, run.position) = (repeats, run.bytes.start),
                None => self.run = None,
            }
        }
    }

    pub(crate) fn skip_run(&mut self) {
        self.run = None;
    }

    /// The lowest offset that the cursor will still read.
    pub(crate) fn lowest_offset(&self) -> u64 {
        match &self.run {
            Some(run) if run.repeats > 0 => run.bytes.start,
            Some(run) => run.position,
            None => self.next_region,
        }
    }
}

pub(crate) fn read_region(
    source: &mut dyn Source,
    partition_id: u64,
    offset: u64,
) -> Result<Region, Stop> {
    let mut header = [0; REGION_HEADER_BYTES];
    source.read_all(&mut header, offset)?;
    Region::parse(&header, partition_id, offset).map_err(|flaw| Stop::Flawed(offset, flaw))
}

/// The file offset at which the frames of `subpartition` start in a unicast region, or would.
pub(crate) fn start_of(
    source: &mut dyn Source,
    partition_id: u64,
    region: &Region,
    subpartition: u32,
) -> Result<u64, Stop> {
    let data = region.data();
    if subpartition <= region.span.start {
        return Ok(data.start);
    }
    if subpartition >= region.span.end {
        return Ok(data.end);
    }
    let offset = region.entry_offset(subpartition);
    let mut entry = [0; INDEX_ENTRY_BYTES];
    source.read_all(&mut entry, offset)?;
    match parse_index_entry(&entry, Place::in_file(partition_id, offset)) {
        Ok(start) if start <= region.data_bytes => Ok(data.start + u64::from(start)),
        Ok(_) => Err(Stop::Flawed(offset, Flaw::Damage("the index points outside its region"))),
        Err(flaw) => Err(Stop::Flawed(offset, flaw)),
    }
}
