//! Finds extents in a file of version 1, by following its chain of regions.

#[cfg(feature = "command")]
use super::extent::Found;
use super::extent::{Batch, Bookmark, Content, Extent};
use super::source::{Source, Stop};
use crate::frame::{Flaw, HEADER_BYTES, Header, Place, verify};
use crate::layout::FILE_HEADER_BYTES;
use crate::layout::version_1::{
    INDEX_ENTRY_BYTES, REGION_HEADER_BYTES, Region, RegionKind, parse_index_entry,
};
use crate::limits::MAX_FRAME_BYTES;
use std::ops::Range;

const START: u64 = FILE_HEADER_BYTES as u64;

pub(super) struct Chain {
    pub(super) partition_id: u64,
    /// Where the regions of data end.
    pub(super) end: u64,
}

impl Chain {
    pub(super) fn region(&self, offset: u64, source: &mut dyn Source) -> Result<Region, Stop> {
        let mut header = [0; REGION_HEADER_BYTES];
        source.read_all(&mut header, offset)?;
        Region::parse(&header, self.partition_id, offset).map_err(|flaw| Stop::Flawed(offset, flaw))
    }

    /// The file offset at which the frames of `subpartition` start in a unicast region, or would.
    fn start_of(
        &self,
        region: &Region,
        subpartition: u32,
        source: &mut dyn Source,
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
        match parse_index_entry(&entry, Place::in_file(self.partition_id, offset)) {
            Ok(start) if start <= region.data_bytes => Ok(data.start + u64::from(start)),
            Ok(_) => Err(Stop::Flawed(offset, Flaw::Damage("the index points outside its region"))),
            Err(flaw) => Err(Stop::Flawed(offset, flaw)),
        }
    }

    /// What one region holds for the range.
    pub(super) fn batch(
        &self,
        range: &Range<u32>,
        from: Bookmark,
        source: &mut dyn Source,
    ) -> Result<Batch, Stop> {
        let mut batch = Batch::default();
        if START + from.part >= self.end {
            return Ok(batch);
        }
        let region = self.region(START + from.part, source)?;
        let (bytes, content) = match region.kind {
            RegionKind::Unicast => {
                let mut start = |of| self.start_of(&region, of, source);
                (start(range.start)?..start(range.end)?, Content::Unicast(None))
            }
            _ => (region.data(), Content::Broadcast(None)),
        };
        if region.kind == RegionKind::End || region.data().end > self.end || bytes.start > bytes.end
        {
            let flaw = Flaw::Damage("the region does not fit the file");
            return Err(Stop::Flawed(region.offset, flaw));
        }
        if region.kind == RegionKind::Event {
            batch.add_event(bytes.start, &self.event_frame(&region, source)?[HEADER_BYTES..]);
        } else if !bytes.is_empty() {
            let length = (bytes.end - bytes.start) as u32;
            batch.extents.push(Extent { offset: bytes.start, bytes: length, content });
        }
        batch.next = Some(Bookmark { part: region.data().end - START, ..from });
        Ok(batch)
    }

    fn event_frame(&self, region: &Region, source: &mut dyn Source) -> Result<Box<[u8]>, Stop> {
        const MISFIT: Flaw = Flaw::Damage("a frame's length does not fit");
        let offset = region.data().start;
        let flawed = |flaw| Stop::Flawed(offset, flaw);
        if region.data_bytes as usize > MAX_FRAME_BYTES {
            return Err(flawed(MISFIT));
        }
        let frame = source.load(region.data())?;
        let header = Header::of_whole_frame(&frame).map_err(flawed)?;
        header.filter(|header| header.frame_bytes() == frame.len()).ok_or(flawed(MISFIT))?;
        verify(&frame, Place::in_file(self.partition_id, offset)).map_err(flawed)?;
        Ok(frame)
    }
}

#[cfg(feature = "command")]
impl Chain {
    pub(super) fn survey(&self, source: &mut dyn Source, visit: &mut dyn FnMut(Found)) {
        let mut offset = START;
        while offset < self.end {
            let region = match self.region(offset, source) {
                Ok(region) => region,
                Err(stop) => return visit(Found::Problem(stop)),
            };
            let bytes = region.data();
            offset = bytes.end;
            visit(Found::Region { is_event: region.kind == RegionKind::Event });
            match region.kind {
                RegionKind::Unicast => self.survey_index(&region, source, visit),
                RegionKind::Event => visit(Found::EventFrame(bytes)),
                _ => visit(Found::Frames { subpartition: None, bytes, count: None }),
            }
        }
    }

    fn survey_index(&self, region: &Region, source: &mut dyn Source, visit: &mut dyn FnMut(Found)) {
        let mut start = Some(region.data().start);
        for subpartition in region.span.clone() {
            let end = self.start_of(region, subpartition + 1, source);
            let end = end.map_err(|stop| visit(Found::Problem(stop))).ok();
            if let Some((start, end)) = start.zip(end) {
                let subpartition = Some(subpartition);
                visit(Found::Frames { subpartition, bytes: start..end, count: None });
            }
            start = end;
        }
    }
}
