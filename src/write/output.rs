//! Appends regions to a partition's file.

use super::chains::{Blocks, Chain};
use crate::disk::PartitionFile;
use crate::error::Result;
use crate::frame::{CHECK_BYTES, HEADER_BYTES, Header, Place};
use crate::layout::{FILE_HEADER_BYTES, FileHeader, Region, RegionKind, index_entry};
use std::io::IoSlice;
use std::ops::Range;
use std::sync::Arc;

/// The most buffers that one vectored write takes.
const IOV_MAX: usize = 1024;

pub(super) struct Output {
    file: Arc<PartitionFile>,
    /// Goes out with the first region.
    header: Option<FileHeader>,
    /// Where the next region starts.
    end: u64,
}

impl Output {
    pub(super) fn new(file: Arc<PartitionFile>, header: FileHeader) -> Self {
        Self { file, header: Some(header), end: FILE_HEADER_BYTES as u64 }
    }

    pub(super) fn next_region(&self, kind: RegionKind, span: Range<u32>) -> Region {
        Region { offset: self.end, kind, span, data_bytes: 0 }
    }

    /// Writes the chains of sealed frames, one for each subpartition of the region's span.
    pub(super) fn write_chains(
        &mut self,
        mut region: Region,
        chains: impl Iterator<Item = Chain> + Clone,
        blocks: &mut Blocks,
    ) -> Result<()> {
        let mut index = Vec::new();
        for (chain, subpartition) in chains.clone().zip(region.span.start..) {
            if subpartition > region.span.start {
                let place = self.place(region.entry_offset(subpartition));
                index.extend(index_entry(region.data_bytes, place));
            }
            self.place_frames(chain, region.data().end, blocks);
            region.data_bytes += chain.length;
        }
        self.commit(&region, &index)?;

        let mut offset = region.data().start;
        let mut buffers = Vec::with_capacity(IOV_MAX);
        let mut buffered_bytes = 0;
        for chain in chains {
            let mut walk = blocks.walk_from(&chain, Chain::default());
            let mut left = chain.length as usize;
            while left > 0 {
                let (at, length) = blocks.step(&mut walk, left);
                buffers.push(IoSlice::new(blocks.bytes(at, length)));
                buffered_bytes += length as u64;
                left -= length;
                if buffers.len() == IOV_MAX {
                    self.file.write_new(&mut buffers, offset)?;
                    offset += std::mem::take(&mut buffered_bytes);
                    buffers.clear();
                }
            }
        }
        self.file.write_new(&mut buffers, offset)
    }

    /// Ties each frame of the chain to the file offset that it is about to get.
    fn place_frames(&self, chain: Chain, start: u64, blocks: &mut Blocks) {
        let mut walk = blocks.walk_from(&chain, Chain::default());
        let mut offset = start;
        while offset < start + u64::from(chain.length) {
            let mut header = [0; HEADER_BYTES];
            blocks.read(walk, &mut header);
            Place::NOWHERE.move_to(self.place(offset), &mut header);
            blocks.overwrite(walk, &header[..CHECK_BYTES]);
            let frame_bytes = Header::parse(&header).expect("a sealed frame").frame_bytes();
            blocks.skip(&mut walk, frame_bytes);
            offset += frame_bytes as u64;
        }
    }

    /// Adds a frame to a region without an index, which is committed after its last frame.
    pub(super) fn write_frame(&mut self, region: &mut Region, frame: &mut [u8]) -> Result<()> {
        let offset = region.data().end;
        Place::NOWHERE.move_to(self.place(offset), frame);
        region.data_bytes += frame.len() as u32;
        self.file.write_new(&mut [IoSlice::new(frame)], offset)
    }

    /// Writes the region's header and the bytes that follow it, and moves past the region.
    pub(super) fn commit(&mut self, region: &Region, following: &[u8]) -> Result<()> {
        let file_header = self.header.take().map(FileHeader::to_bytes);
        let before = file_header.as_ref().map_or(&[][..], |bytes| bytes);
        let header = region.to_bytes(self.file.id);
        self.end = region.data().end;
        let buffers = &mut [before, &header, following].map(IoSlice::new);
        self.file.write_new(buffers, region.offset - before.len() as u64)
    }

    fn place(&self, offset: u64) -> Place {
        Place::in_file(self.file.id, offset)
    }
}
