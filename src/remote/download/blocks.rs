//! One channel's claims on the blocks of its copy: those fetched ahead, and those it has missed.

use super::Context;
use super::cache::{Block, Found, Search};
use super::fetch::Fetch;
use super::open::OpenCopy;
use super::reload::Reload;
use super::sharing::{MAX_BLOCK_BYTES, Share};
use super::slot::{Claim, Slot, Value};
use super::stash::Stash;
use crate::read::{CUT_SHORT, Source, Stop};
use crate::remote::queue::Priority;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// What the channel that a task waits for gets when others hold all memory. So no gate ever waits
/// for another.
const OVERDRAFT_BYTES: u64 = 256 << 10;
/// One read needs at most three blocks at once.
const MAX_MISSED_BLOCKS: usize = 4;
const MIN_STEP_BYTES: u64 = 16 << 10;

pub(super) struct Blocks {
    copy: Arc<OpenCopy>,
    share: Share,
    /// Several subpartitions are read region by region, and so pass over a sorted span many times.
    reread_spans: Box<[Range<u64>]>,
    /// What the channel will read, in order. It is empty until that is known.
    pub(super) ranges: Vec<Range<u64>>,
    /// Where its last read of frames began.
    position: u64,
    prefetched_to: u64,
    prefetched: VecDeque<Prefetched>,
    missed: VecDeque<Block>,
}

struct Prefetched {
    block: Block,
    wanted: Range<u64>,
    /// It is needed until a read starts here or later.
    needed_until: u64,
}

/// What a gate may still fetch ahead.
pub(super) struct Allowance {
    pub(super) bytes: u64,
    pub(super) blocks: usize,
}

/// How far a channel may go to get a block.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Urgency {
    OnlyCached,
    Prefetch,
    Awaited,
}

impl Blocks {
    pub(super) fn new(copy: Arc<OpenCopy>, context: &Context, width: u32) -> Self {
        let (parts, subpartitions) = (&copy.layout.parts, copy.outline.header.subpartitions);
        let spans = parts.sorted_spans();
        Self {
            share: Share::new(&context.inputs, parts.size(), spans.len(), width, subpartitions),
            reread_spans: if width > 1 { spans } else { Box::default() },
            copy,
            ranges: Vec::new(),
            position: 0,
            prefetched_to: 0,
            prefetched: VecDeque::new(),
            missed: VecDeque::new(),
        }
    }

    pub(super) fn charge(&self, allowance: &mut Allowance) {
        let bytes = self.prefetched.iter().map(|ahead| ahead.wanted.end - ahead.wanted.start);
        allowance.bytes = allowance.bytes.saturating_sub(bytes.sum());
        allowance.blocks = allowance.blocks.saturating_sub(self.prefetched.len());
    }

    /// Claims what comes next. Returns whether that has reached the channel's end.
    pub(super) fn prefetch(
        &mut self,
        context: &Context,
        urgency: Urgency,
        allowance: &mut Allowance,
    ) -> bool {
        while let Some(step) = self.step_from(context, self.prefetched_to.max(self.position)) {
            let fits = step.end - step.start <= allowance.bytes && allowance.blocks > 0;
            let Some(block) = fits.then(|| self.claim(context, &step, urgency)).flatten() else {
                return false;
            };
            let wanted = step.start..step.end.min(block.bytes().end);
            let span = self.reread_spans.iter().find(|span| span.contains(&wanted.start));
            let needed_until = span.map_or(0, |span| span.end).max(wanted.end);
            allowance.bytes -= wanted.end - wanted.start;
            allowance.blocks -= 1;
            self.prefetched_to = wanted.end;
            self.prefetched.push_back(Prefetched { block, wanted, needed_until });
        }
        true
    }

    /// The next bytes that the channel will read, as many as one request should get.
    fn step_from(&self, context: &Context, offset: u64) -> Option<Range<u64>> {
        let range = self.ranges.get(self.ranges.partition_point(|range| range.end <= offset))?;
        let (start, parts) = (range.start.max(offset), &self.copy.layout.parts);
        let rest = range.end.min(parts.all.get(parts.at(start))?.bytes.end) - start;
        let most = (context.remote.cache.memory_bytes / 16).clamp(MIN_STEP_BYTES, MAX_BLOCK_BYTES);
        Some(start..start + rest.div_ceil(rest.div_ceil(most)))
    }

    /// The bytes that a read has missed, and those that the channel reads right after them.
    fn wanted_from(&self, context: &Context, offset: u64, bytes: usize) -> Range<u64> {
        let step = self.step_from(context, offset).filter(|step| step.start == offset);
        offset..step.map_or(0, |step| step.end).max(offset + bytes as u64)
    }

    /// A block that holds the start of `wanted`. An awaited one is always to be had.
    fn claim(&self, context: &Context, wanted: &Range<u64>, urgency: Urgency) -> Option<Block> {
        let Context { remote, gate, inputs, requests } = context;
        let (layout, is_awaited) = (&self.copy.layout, urgency == Urgency::Awaited);
        let unit = self.share.block_bytes(remote.cache.bytes_for_each_input());
        let search = Search {
            gate,
            result: inputs.result,
            id: layout.address.id,
            wanted: wanted.clone(),
            new: (urgency != Urgency::OnlyCached).then(|| layout.aligned(wanted, unit)),
            is_shared: unit.is_some(),
            is_awaited,
        };
        let (block, stash) = match remote.cache.block(search, remote.clock.now()) {
            Found::Cached(block) => return Some(block),
            Found::New(block, stash) => (block, stash),
            Found::Nothing if is_awaited => {
                let end = wanted.end.min(wanted.start + OVERDRAFT_BYTES);
                let Range { start, end } = layout.aligned(&(wanted.start..end), None);
                let claim = Claim::new(Slot::new(Value::Loading), gate, true);
                let stash = Stash::overdrawn(&remote.cache.memory, (end - start) as usize);
                (Block { key: (layout.address.id, start, end), claim, is_overdrawn: true }, stash)
            }
            Found::Nothing => return None,
        };
        remote.queue.submit(Fetch {
            layout: layout.clone(),
            counters: remote.counters.clone(),
            requests: requests.clone(),
            bytes: block.bytes(),
            slot: Arc::downgrade(&block.claim.slot),
            stash: Some(stash).into(),
            priority: if is_awaited { Priority::Awaited } else { Priority::Prefetch },
        });
        Some(block)
    }

    /// A block of the cache is found there again, so it must not push out one that is overdrawn.
    fn note_missed(&mut self, block: Block) {
        let is_alike = |other: &Block| other.is_overdrawn == block.is_overdrawn;
        if self.missed.iter().filter(|other| is_alike(other)).count() == MAX_MISSED_BLOCKS {
            self.missed.iter().rposition(is_alike).and_then(|oldest| self.missed.remove(oldest));
        }
        self.missed.push_front(block);
    }

    /// Lets go of what the channel has passed. Returns whether that was anything.
    pub(super) fn release(&mut self, context: &Context, has_ended: bool) -> bool {
        let (position, before) =
            (if has_ended { u64::MAX } else { self.position }, self.prefetched.len());
        while let Some(passed) = self.prefetched.front().filter(|it| it.needed_until <= position) {
            let (layout, bytes) = (&self.copy.layout, passed.block.bytes());
            let is_read =
                passed.wanted.end >= bytes.end || layout.aligned(&passed.wanted, None) == bytes;
            // Every consumer wants the directory at the copy's end.
            if is_read && bytes.end < layout.parts.size() {
                context.remote.cache.note_passed(passed.block.key);
            }
            self.prefetched.pop_front();
        }
        self.missed.retain(|block| block.bytes().end > position);
        self.prefetched.len() < before
    }

    /// The directory has been read, or the cache has taken blocks back.
    pub(super) fn start_over(&mut self) {
        (self.prefetched_to, self.prefetched, self.missed) = Default::default();
    }

    pub(super) fn reader<'a>(&'a mut self, context: &'a Context, urgency: Urgency) -> impl Source {
        BlockReader { blocks: self, context, urgency }
    }
}

/// Has some bytes of a block on the disk read into memory.
fn reload(
    source: Arc<Slot<Stash>>,
    (id, start, end): (u64, u64, u64),
    wanted: Range<u64>,
    Context { remote, gate, .. }: &Context,
) -> Block {
    let offset = wanted.start;
    let (end, claim) = (
        end.min(wanted.end).min(offset + OVERDRAFT_BYTES),
        Claim::new(Slot::new(Value::Loading), gate, true),
    );
    remote.queue.submit(Reload {
        source,
        offset: (offset - start) as usize,
        slot: Arc::downgrade(&claim.slot),
        stash: Some(Stash::overdrawn(&remote.cache.memory, (end - offset) as usize)).into(),
    });
    Block { key: (id, offset, end), claim, is_overdrawn: true }
}

/// A copy's bytes as they are stored. What is not in the cache is asked for, and is a miss.
struct BlockReader<'a> {
    blocks: &'a mut Blocks,
    context: &'a Context,
    urgency: Urgency,
}

impl BlockReader<'_> {
    /// Copies from the block that holds the first byte, and returns how much. 0 is a miss.
    fn read_some(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let Self { blocks, context, urgency } = self;
        loop {
            let prefetched = blocks.prefetched.iter_mut().map(|ahead| &mut ahead.block);
            let mut claimed = blocks.missed.iter_mut().chain(prefetched);
            let Some(block) = claimed.find(|block| block.bytes().contains(&offset)) else {
                let wanted = blocks.wanted_from(context, offset, buffer.len());
                let Some(block) = blocks.claim(context, &wanted, *urgency) else {
                    return Ok(0);
                };
                blocks.note_missed(block);
                continue;
            };
            match block.claim.slot.value() {
                Value::Ready(stash) => {
                    let Range { start, end } = block.bytes();
                    let count = buffer.len().min((end - offset) as usize);
                    let count = stash.read_cached(&mut buffer[..count], (offset - start) as usize);
                    if count == 0 && *urgency == Urgency::Awaited {
                        let (slot, key) = (block.claim.slot.clone(), block.key);
                        let wanted = blocks.wanted_from(context, offset, buffer.len());
                        let reloaded = reload(slot, key, wanted, context);
                        blocks.note_missed(reloaded);
                    }
                    return Ok(count);
                }
                Value::Loading => {
                    block.claim.is_awaited |= *urgency == Urgency::Awaited;
                    return Ok(0);
                }
                Value::Failed(cause) if block.claim.is_awaited => return Err(cause.into()),
                Value::Failed(_) if *urgency != Urgency::Awaited => return Ok(0),
                Value::Failed(_) | Value::Evicted => {}
            }
            let lost = block.claim.slot.clone();
            blocks.missed.retain(|other| !Arc::ptr_eq(&other.claim.slot, &lost));
            blocks.prefetched.retain(|other| !Arc::ptr_eq(&other.block.claim.slot, &lost));
        }
    }
}

impl Source for BlockReader<'_> {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> Result<usize, Stop> {
        let OpenCopy { layout, outline } = &*self.blocks.copy;
        if buffer.len() as u64 > layout.parts.size().saturating_sub(offset) {
            return Err(Stop::Flawed(offset, CUT_SHORT));
        }
        if outline.directory.own_bytes_at(offset).is_none() {
            self.blocks.position = offset;
        }
        let mut filled = 0;
        while filled < buffer.len() {
            match self.read_some(&mut buffer[filled..], offset + filled as u64)? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }
}
