//! Turns a lane's open frame into a sealed one: on the spot, or a few frames later with the pool.
//!
//! A deferred frame leaves its lane, and blocks are reserved for its return. Frames are deferred only
//! while memory is plenty, so regions end where they would without the pool.

use super::{Lane, Scatter};
use crate::frame::HEADER_BYTES;
use crate::write::chains::Room;

/// Covers any record that fits its tip here, and would not if no frame were deferred.
const SPARE_BLOCKS: usize = 4;

impl Scatter {
    /// `needed` is what the record that is being appended may still take. A flush has none.
    pub(super) fn seal(&mut self, index: usize, needed: Option<usize>) {
        let open_bytes = self.take_tip(index);
        let Some(raw_bytes) = open_bytes.checked_sub(HEADER_BYTES) else { return };
        self.counters.raw_bytes_written.add(raw_bytes as u64);
        if self.encoder.has_work()
            && self.deferred.wants(raw_bytes)
            && self.may_defer(index, needed)
        {
            self.defer(index, raw_bytes);
        } else {
            // The chooser sees the frames in order.
            self.finish_deferred();
            self.encode_in_place(index, raw_bytes);
        }
    }

    /// Gives the tip's room back to its block, and returns the length of the open frame.
    fn take_tip(&mut self, index: usize) -> usize {
        let Lane { chain, sealed } = &mut self.lanes[index];
        let unused = std::mem::replace(&mut self.tips[index], Room::NONE).length as u32;
        let open_bytes = chain.length - sealed.length - unused;
        if unused > 0 {
            self.blocks.truncate(chain, *sealed, open_bytes);
        }
        open_bytes as usize
    }

    fn may_defer(&mut self, index: usize, needed: Option<usize>) -> bool {
        match needed {
            Some(needed) => self.is_roomy(needed + self.blocks.block_bytes() as usize),
            // A frame that shares its first block may need one more than it frees.
            None => self.blocks.is_on_edge(&self.lanes[index].sealed) || self.blocks.make_room(0),
        }
    }

    fn is_roomy(&mut self, needed: usize) -> bool {
        self.blocks.make_room(needed + SPARE_BLOCKS * self.blocks.block_bytes() as usize)
    }

    pub(super) fn finish_deferred_unless_roomy(&mut self, needed: usize) {
        if !self.deferred.is_empty() && !self.is_roomy(needed) {
            self.finish_deferred();
        }
    }

    pub(super) fn finish_deferred(&mut self) {
        while !self.deferred.is_empty() {
            self.finish_oldest_batch();
        }
    }

    fn encode_in_place(&mut self, index: usize, raw_bytes: usize) {
        self.take_tip(index);
        let (target, lane) = (self.target_of(index), &mut self.lanes[index]);
        let start = self.blocks.walk_from(&lane.chain, lane.sealed);
        let mut payload = start;
        self.blocks.skip(&mut payload, HEADER_BYTES);
        self.blocks.read(payload, &mut self.encoder.input()[..raw_bytes]);
        let frame = self.encoder.encode(target, raw_bytes);
        let stayed_raw = frame.len() == HEADER_BYTES + raw_bytes;
        self.blocks.overwrite(start, if stayed_raw { &frame[..HEADER_BYTES] } else { frame });
        self.blocks.truncate(&mut lane.chain, lane.sealed, frame.len() as u32);
        lane.sealed = lane.chain;
    }

    fn defer(&mut self, index: usize, raw_bytes: usize) {
        let (target, lane) = (self.target_of(index), &mut self.lanes[index]);
        let mut payload = self.blocks.walk_from(&lane.chain, lane.sealed);
        self.blocks.skip(&mut payload, HEADER_BYTES);
        self.deferred
            .push(&self.encoder, target, raw_bytes, |room| self.blocks.read(payload, room));
        self.blocks.truncate(&mut lane.chain, lane.sealed, 0);
        self.blocks.reserve(HEADER_BYTES + raw_bytes);
        if self.deferred.is_full() {
            self.finish_oldest_batch();
        }
    }

    /// Puts each of its frames behind the sealed ones of its lane, and so before the open one.
    fn finish_oldest_batch(&mut self) {
        let Self { lanes, tips, blocks, set_aside, frame_bytes, .. } = self;
        self.deferred.finish_oldest(&mut self.encoder, |target, raw_bytes, frame| {
            let index = (target.number() as usize).min(lanes.len() - 1);
            let Lane { chain, sealed } = &mut lanes[index];
            let unused = std::mem::replace(&mut tips[index], Room::NONE).length;
            set_aside.resize((chain.length - sealed.length) as usize - unused, 0);
            blocks.read(blocks.walk_from(chain, *sealed), set_aside);
            blocks.truncate(chain, *sealed, 0);
            blocks.unreserve(HEADER_BYTES + raw_bytes);
            blocks.append(chain, frame);
            *sealed = *chain;
            blocks.append(chain, set_aside);
            let frame_room = *frame_bytes - set_aside.len() as u32;
            if !set_aside.is_empty() && frame_room > 0 && !blocks.is_on_edge(chain) {
                let (at, room) = blocks.grow(chain, frame_room);
                tips[index] = blocks.room(at, room as usize);
            }
        });
    }
}
