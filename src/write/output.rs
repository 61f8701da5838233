//! Appends regions to a partition's file, and then the directory that leads to them.

mod draft;
mod tail;

use super::chains::{Blocks, Chain};
use crate::disk::PartitionFile;
use crate::error::Result;
use crate::frame::{CHECK_BYTES, HEADER_BYTES, Header, Place};
use crate::layout::{
    Chapter, FILE_HEADER_BYTES, FILE_VERSION, FileHeader, Footer, Label, Region, RegionKind, Table,
    Tally, put_chapters,
};
use crate::write::Mirror;
use draft::Draft;
use std::io::IoSlice;
use std::sync::Arc;
use tail::Tail;

/// The most buffers that one vectored write takes, less one for the bytes that wait in the tail.
const MAX_BUFFERS: usize = 1023;

pub(super) struct Output {
    tail: Tail,
    header: FileHeader,
    draft: Draft,
    chapters: Vec<Chapter>,
}

/// What the readers of a finished file need to know.
pub(crate) struct Written {
    pub(crate) chapters: Box<[Chapter]>,
    /// That of the last chapter, which spares the first reader a read.
    pub(crate) last_table: Option<Table>,
    pub(crate) marks_offset: u64,
}

impl Output {
    pub(super) fn new(
        file: Arc<PartitionFile>,
        mirror: Option<Arc<dyn Mirror>>,
        header: FileHeader,
        label: Option<&Label>,
    ) -> Self {
        let mut tail = Tail::new(file, mirror, &[0; FILE_HEADER_BYTES]);
        let label_bytes = label.map_or(0, |label| tail.add_item(|bytes| label.put(bytes)));
        tail.waiting[..FILE_HEADER_BYTES]
            .copy_from_slice(&header.to_bytes(FILE_VERSION, label_bytes as u16));
        Self { tail, header, draft: Draft::default(), chapters: Vec::new() }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.tail.end()
    }

    pub(super) fn next_region(&self, kind: RegionKind) -> Region {
        Region { kind, offset: self.tail.end(), total: Tally::default() }
    }

    /// Writes the chains of sealed frames, one for each subpartition of the region's span.
    pub(super) fn write_chains(
        &mut self,
        mut region: Region,
        chains: impl Iterator<Item = Chain> + Clone,
        blocks: &mut Blocks,
    ) -> Result<()> {
        let place = |chain: Chain| {
            let frames = self.place_frames(chain, region.end(), blocks);
            region.total.bytes += chain.length;
            region.total.frames += frames;
            Tally { bytes: chain.length, frames }
        };
        let extents: Vec<_> = chains.clone().map(place).collect();

        // Without a file, each write is an object of its own.
        let is_sent = self.tail.mirror.as_ref().is_some_and(|copy| copy.has_overflowed());
        let mut buffers = Vec::with_capacity(MAX_BUFFERS);
        for chain in chains {
            let mut walk = blocks.walk_from(&chain, Chain::default());
            let mut left = chain.length as usize;
            while left > 0 {
                let (at, length) = blocks.step(&mut walk, left);
                buffers.push(IoSlice::new(blocks.bytes(at, length)));
                left -= length;
                if buffers.len() == MAX_BUFFERS && !is_sent {
                    self.tail.write(&buffers)?;
                    buffers.clear();
                }
            }
        }
        self.tail.write(&buffers)?;
        self.add_region(&region, &extents)
    }

    fn add_region(&mut self, region: &Region, extents: &[Tally]) -> Result<()> {
        self.tail.mirror.iter().try_for_each(|mirror| mirror.add_region(region, extents))?;
        self.draft.add_frames(region, extents, &mut self.tail)?;
        self.close_chapter_if_full()
    }

    /// Ties each frame of the chain to the file offset that it is about to get, and counts them.
    fn place_frames(&self, chain: Chain, start: u64, blocks: &mut Blocks) -> u32 {
        let mut walk = blocks.walk_from(&chain, Chain::default());
        let (mut offset, mut frames) = (start, 0);
        while offset < start + u64::from(chain.length) {
            let mut header = [0; HEADER_BYTES];
            blocks.read(walk, &mut header);
            Place::NOWHERE.move_to(self.tail.place(offset), &mut header);
            blocks.overwrite(walk, &header[..CHECK_BYTES]);
            let frame_bytes = Header::parse(&header).expect("a sealed frame").frame_bytes();
            blocks.skip(&mut walk, frame_bytes);
            offset += frame_bytes as u64;
            frames += 1;
        }
        frames
    }

    /// Adds a frame to a region of one target, which is committed after its last frame.
    pub(super) fn write_frame(&mut self, region: &mut Region, frame: &mut [u8]) -> Result<()> {
        Place::NOWHERE.move_to(self.tail.place(region.end()), frame);
        region.total.bytes += frame.len() as u32;
        region.total.frames += 1;
        self.tail.write(&[IoSlice::new(frame)])
    }

    pub(super) fn commit(&mut self, region: &Region) -> Result<()> {
        self.add_region(region, &[region.total])
    }

    /// An event goes out with its chapter.
    pub(super) fn write_event(&mut self, event: &[u8]) -> Result<()> {
        self.draft.add_event(event);
        if !self.tail.has_written() {
            // Callers count on an event to make the file, and to fail if that cannot be done.
            self.tail.write(&[])?;
        }
        self.close_chapter_if_full()
    }

    fn close_chapter_if_full(&mut self) -> Result<()> {
        if self.draft.is_full() {
            self.close_chapter()?;
            self.tail.write(&[])?;
        }
        Ok(())
    }

    fn close_chapter(&mut self) -> Result<Chapter> {
        let start = self.chapters.last().map_or(FILE_HEADER_BYTES as u64, |last| last.table().end);
        let chapter = std::mem::take(&mut self.draft).close(start, &mut self.tail)?;
        self.chapters.push(chapter);
        Ok(chapter)
    }

    /// Writes the rest of the directory, freed marks if the file is to have them, and the footer.
    pub(super) fn finish(&mut self, frame_bytes: u32, has_marks: bool) -> Result<Written> {
        let last_table =
            if self.draft.is_empty() { None } else { Some(self.close_last_chapter()?) };
        let (tail, header) = (&mut self.tail, self.header);
        let marks_offset = tail.end();
        if has_marks {
            tail.waiting.resize(tail.waiting.len() + header.subpartitions as usize, 0);
        }
        tail.add_item(|bytes| put_chapters(bytes, &self.chapters));
        let footer =
            Footer { header, frame_bytes, chapters: self.chapters.len() as u32, has_marks };
        tail.add_item(|bytes| footer.put(bytes, FILE_VERSION));
        tail.write(&[])?;
        tail.mirror.iter().try_for_each(|mirror| mirror.finish(tail.end()))?;
        Ok(Written { chapters: self.chapters[..].into(), last_table, marks_offset })
    }

    fn close_last_chapter(&mut self) -> Result<Table> {
        let chapter = self.close_chapter()?;
        let (waiting, first_read) = (&self.tail.waiting, chapter.first_read());
        let bytes = &waiting[waiting.len() - (first_read.end - first_read.start) as usize..];
        Table::parse(bytes.into(), &chapter, self.header.partition_id)
            .map_err(|(offset, flaw)| flaw.found_in(format_args!("a new table at {offset}")))
    }
}
