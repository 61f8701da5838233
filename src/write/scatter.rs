//! Appends each record to its subpartition's lane, and encodes a frame as soon as it is full.
//!
//! A lane is a chain of sealed frames followed by one open frame. When write memory is full, all
//! lanes go out as a region. A region ends between records, so a reader of several subpartitions
//! gets the pieces of each record back to back.

mod sealing;

use super::chains::{Blocks, Chain, Room};
use super::deferred::Deferred;
use super::output::{Output, Written};
use super::pages::PageSource;
use super::prefetch::prefetch;
use super::{BatchEntry, Encoding, Siblings};
use crate::disk::PartitionFile;
use crate::error::{ErrorKind, Result, error};
use crate::frame::{Encoder, HEADER_BYTES, Target, Totals, copy_loosely};
use crate::layout::{FileHeader, Label, RegionKind};
use crate::stats::Counters;
use crate::write::Mirror;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
struct Lane {
    /// Counts the tip's room as its own.
    chain: Chain,
    /// The chain as it was before the open frame. That frame starts with room for its header, so
    /// sealing it never needs more memory.
    sealed: Chain,
}

pub(crate) struct Scatter {
    /// Where each lane's next bytes go, up to the end of the block or the frame. Apart from the
    /// lanes, so that all tips fit the CPU's cache.
    tips: Box<[Room]>,
    /// One for each subpartition, then one for broadcasts.
    lanes: Box<[Lane]>,
    /// The lanes that hold data: some unicast ones, or the broadcast one, never both.
    used: Range<usize>,
    blocks: Blocks,
    encoder: Encoder,
    siblings: Option<Siblings>,
    deferred: Deferred,
    /// Holds a lane's open frame while an earlier one is put before it.
    set_aside: Vec<u8>,
    output: Output,
    counters: Arc<Counters>,
    frame_bytes: u32,
}

impl Scatter {
    pub(crate) fn new(
        file: Arc<PartitionFile>,
        mirror: Option<Arc<dyn Mirror>>,
        header: FileHeader,
        label: Option<&Label>,
        pages: Box<dyn PageSource>,
        Encoding { codec, frame_bytes, pool, siblings }: Encoding,
    ) -> Self {
        let subpartitions = header.subpartitions as usize;
        let mut encoder = Encoder::new(codec, frame_bytes);
        if let Some(lesson) = siblings.as_ref().and_then(Siblings::last_lesson) {
            encoder.start_from(lesson);
        }
        Self {
            tips: vec![Room::NONE; subpartitions + 1].into(),
            lanes: vec![Lane::default(); subpartitions + 1].into(),
            used: 0..0,
            blocks: Blocks::new(pages, subpartitions, file.counters().clone()),
            encoder,
            siblings,
            deferred: Deferred::new(pool, frame_bytes),
            set_aside: Vec::new(),
            counters: file.counters().clone(),
            output: Output::new(file, mirror, header, label),
            frame_bytes: frame_bytes as u32,
        }
    }

    /// What has been encoded so far. In the end, the stored bytes are the file's length.
    pub(crate) fn totals(&self) -> Totals {
        let totals = self.encoder.totals();
        Totals { stored_bytes: totals.stored_bytes.max(self.output.bytes()), ..totals }
    }

    fn broadcast_lane(&self) -> usize {
        self.lanes.len() - 1
    }

    /// The lane of a target's number, which the caller has checked.
    #[inline]
    fn lane_of(&self, target: u32) -> usize {
        (target as usize).min(self.broadcast_lane())
    }

    fn target_of(&self, lane: usize) -> Target {
        if lane == self.broadcast_lane() {
            Target::Broadcast
        } else {
            Target::Subpartition(lane as u32)
        }
    }

    /// Appends checked records that lie back to back, each behind its length if `PREFIXED`.
    pub(crate) fn append_batch<const PREFIXED: bool>(
        &mut self,
        mut entries: &[BatchEntry],
        mut bytes: &[u8],
    ) -> Result<()> {
        while let Some(entry) = self.append_to_tips::<PREFIXED>(&mut entries, &mut bytes) {
            let prefix = if PREFIXED { &entry.length.to_be_bytes()[..] } else { &[] };
            let record = bytes.split_off(..entry.length as usize).expect("a checked batch");
            self.append_from(entry.target, prefix.len() + record.len(), &mut prefix.chain(record))?;
        }
        Ok(())
    }

    /// Appends records until one does not fit its tip. Returns that one's entry, and leaves its bytes.
    #[inline(never)]
    fn append_to_tips<const PREFIXED: bool>(
        &mut self,
        entries: &mut &[BatchEntry],
        bytes: &mut &[u8],
    ) -> Option<BatchEntry> {
        let (tips, batch, mut at) = (&mut self.tips[..], *bytes, 0);
        let broadcast_lane = tips.len().checked_sub(1)?;
        for (index, entry) in entries.iter().enumerate() {
            let prefix = if PREFIXED { &entry.length.to_be_bytes()[..] } else { &[] };
            let (record_bytes, length) =
                (entry.length as usize, prefix.len() + entry.length as usize);
            let tip = &mut tips[(entry.target as usize).min(broadcast_lane)];
            if length >= tip.length {
                (*entries, *bytes) = (&entries[index + 1..], &batch[at..]);
                return Some(*entry);
            }
            // SAFETY: every tip is taken away before the blocks are cleared.
            let room = unsafe { tip.bytes() };
            tip.skip(length);
            room[..prefix.len()].copy_from_slice(prefix);
            copy_loosely::<48>((batch, at), (room, prefix.len()), record_bytes).expect("room");
            prefetch(&room[length..], length);
            at += record_bytes;
        }
        None
    }

    /// Appends one record of any size, which `source` gives piece by piece.
    #[inline(never)]
    pub(crate) fn append_from(
        &mut self,
        target: u32,
        length: usize,
        source: &mut dyn Read,
    ) -> Result<()> {
        if length == 0 {
            return Ok(());
        }
        let lane = self.lane_of(target);
        if (lane == self.broadcast_lane()) != self.used.contains(&self.broadcast_lane()) {
            self.flush()?;
        }
        // Frames are at least 1 KiB, so this covers a header for each that the record opens.
        let needed = length + length / 32 + 2 * HEADER_BYTES;
        self.finish_deferred_unless_roomy(needed);
        if length >= self.tips[lane].length && !self.blocks.make_room(needed) {
            self.flush()?;
            if !self.blocks.make_room(needed) {
                self.blocks.clear();
                return self.write_through(lane, length, source);
            }
        }
        self.used = if self.used.is_empty() {
            lane..lane + 1
        } else {
            self.used.start.min(lane)..self.used.end.max(lane + 1)
        };
        if length <= self.frame_bytes as usize / 8 && length > self.frame_room(lane) {
            // Frames that start with a record suit the column filter, and the reader's deserializer.
            self.seal(lane, Some(needed));
        }
        let mut left = length;
        while left > 0 {
            if self.tips[lane].length == 0 {
                if self.frame_room(lane) == 0 {
                    self.seal(lane, Some(needed));
                }
                self.advance_tip(lane);
            }
            let tip = &mut self.tips[lane];
            let piece = left.min(tip.length);
            // SAFETY: every tip is taken away before the blocks are cleared.
            fill(&mut unsafe { tip.bytes() }[..piece], source)?;
            tip.skip(piece);
            left -= piece;
        }
        Ok(())
    }

    fn frame_room(&self, index: usize) -> usize {
        let Lane { chain, sealed } = self.lanes[index];
        (self.frame_bytes - (chain.length - sealed.length)) as usize + self.tips[index].length
    }

    fn advance_tip(&mut self, index: usize) {
        let open_bytes = |lane: &Lane| lane.chain.length - lane.sealed.length;
        let lane = &mut self.lanes[index];
        while open_bytes(lane) < HEADER_BYTES as u32 {
            let missing = HEADER_BYTES as u32 - open_bytes(lane);
            self.blocks.grow(&mut lane.chain, missing);
        }
        let frame_room = self.frame_bytes - open_bytes(lane);
        let (at, room) = self.blocks.grow(&mut lane.chain, frame_room);
        self.tips[index] = self.blocks.room(at, room as usize);
    }

    /// Writes all lanes as one region, and gives the memory back.
    fn flush(&mut self) -> Result<()> {
        let used = std::mem::take(&mut self.used);
        if used.is_empty() {
            return Ok(());
        }
        used.clone().for_each(|lane| self.seal(lane, None));
        self.finish_deferred();
        let region = self.region_for(used.clone());
        let chains = self.lanes[used.clone()].iter().map(|lane| lane.chain);
        self.output.write_chains(region, chains, &mut self.blocks)?;
        self.lanes[used].fill(Lane::default());
        self.blocks.clear();
        Ok(())
    }

    fn region_for(&self, lanes: Range<usize>) -> crate::layout::Region {
        match self.target_of(lanes.start) {
            Target::Broadcast => self.output.next_region(RegionKind::Broadcast),
            Target::Subpartition(first) => {
                self.output.next_region(RegionKind::Unicast(first..lanes.end as u32))
            }
        }
    }

    /// Writes a record that is larger than write memory as a region of its own.
    fn write_through(&mut self, lane: usize, length: usize, source: &mut dyn Read) -> Result<()> {
        let target = self.target_of(lane);
        let mut region = self.region_for(lane..lane + 1);
        let mut left = length;
        while left > 0 {
            let piece = left.min(self.encoder.input().len());
            fill(&mut self.encoder.input()[..piece], source)?;
            self.output.write_frame(&mut region, self.encoder.encode(target, piece))?;
            left -= piece;
        }
        self.counters.raw_bytes_written.add(length as u64);
        self.output.commit(&region)
    }

    /// Writes an event behind everything written so far.
    pub(crate) fn write_event(&mut self, event: &[u8]) -> Result<()> {
        self.flush()?;
        self.counters.raw_bytes_written.add(event.len() as u64);
        self.output.write_event(event)
    }

    /// Writes the rest and the directory, with room for freed marks if `has_marks`.
    pub(crate) fn finish(&mut self, has_marks: bool) -> Result<Written> {
        self.flush()?;
        if let Some(siblings) = &self.siblings {
            siblings.pass_on(self.encoder.lesson());
        }
        self.output.finish(self.frame_bytes, has_marks)
    }
}

fn fill(buffer: &mut [u8], source: &mut dyn Read) -> Result<()> {
    let failed = |cause| error!(ErrorKind::Io, "cannot read the record: {cause}");
    source.read_exact(buffer).map_err(failed)
}
