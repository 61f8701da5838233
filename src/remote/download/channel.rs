//! One input of a gate: its copy is opened, its ranges are found, and then its frames are read.

use super::blocks::{Blocks, Urgency};
use super::open::{Open, OpenCopy};
use super::slot::{Claim, Value};
use super::{Context, Wanted};
use crate::error::{Error, Result};
use crate::read::{Cursor, Reader, Source, Stop};
use crate::remote::format::{Placement, RangeFinder, Unsorted};
use crate::remote::hub::Address;
use crate::remote::queue::Priority;
use crate::stream::{Entries, Feed, Frames, Halt, Sequence};
use crate::{Chunk, Next};
use std::ops::Range;
use std::sync::Arc;

pub(super) struct Channel {
    pub(super) address: Arc<Address>,
    subpartitions: Range<u32>,
    pub(super) feed: Feed,
    phase: Phase,
}

enum Phase {
    Opening(Claim<OpenCopy>),
    Open(Box<CopyView>),
}

struct CopyView {
    reader: Reader,
    placement: Placement,
    blocks: Blocks,
    /// `None` once the blocks know their ranges.
    finder: Option<RangeFinder>,
}

impl Channel {
    pub(super) fn open(wanted: Wanted, context: &Context, urgency: Urgency) -> Self {
        let Wanted { channel, address, tag, subpartitions, start } = wanted;
        let (address, sequence) = (Arc::new(address), Sequence::new(tag, &subpartitions));
        let phase = Phase::Opening(claim_copy(&address, &subpartitions, context, urgency));
        Self { address, subpartitions, feed: Feed::new(channel, sequence, start), phase }
    }

    /// Returns whether its copy is open. Only an awaited channel fails, or asks again.
    pub(super) fn poll_copy(&mut self, context: &Context, urgency: Urgency) -> Result<bool> {
        let is_awaited = urgency == Urgency::Awaited;
        while let Phase::Opening(claim) = &mut self.phase {
            match claim.slot.value() {
                Value::Ready(copy) => {
                    copy.outline.header.check_range(&self.subpartitions)?;
                    let view = CopyView::new(copy, self.subpartitions.clone(), context);
                    self.phase = Phase::Open(Box::new(view));
                }
                Value::Failed(cause) if claim.is_awaited => return Err(cause),
                Value::Failed(_) | Value::Evicted if is_awaited => {
                    *claim = claim_copy(&self.address, &self.subpartitions, context, urgency);
                }
                _ => {
                    claim.is_awaited |= is_awaited;
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Its blocks, once it is known which of them it will read.
    pub(super) fn plan(
        &mut self,
        context: &Context,
        urgency: Urgency,
    ) -> Result<Option<&mut Blocks>> {
        if self.poll_copy(context, urgency)?
            && let Phase::Open(view) = &mut self.phase
            && let CopyView { finder: Some(finder), placement, blocks, .. } = &mut **view
        {
            let found = finder.find(placement, &mut blocks.reader(context, urgency));
            let Some(ranges) = unless_missed(found)? else { return Ok(None) };
            blocks.ranges = ranges;
            blocks.start_over();
            view.finder = None;
        }
        Ok(self.blocks())
    }

    pub(super) fn blocks(&mut self) -> Option<&mut Blocks> {
        match &mut self.phase {
            Phase::Open(view) if view.finder.is_none() => Some(&mut view.blocks),
            _ => None,
        }
    }

    pub(super) fn write(&mut self, context: &Context, entries: &mut Entries<'_>) -> Result<Halt> {
        match &mut self.phase {
            Phase::Open(view) if view.finder.is_none() => {
                self.feed.write(&mut Awaited { view, context }, entries)
            }
            _ => Ok(Halt::Pending),
        }
    }
}

fn claim_copy(
    address: &Arc<Address>,
    subpartitions: &Range<u32>,
    context: &Context,
    urgency: Urgency,
) -> Claim<OpenCopy> {
    let Context { remote, gate, inputs, requests } = context;
    let ((slot, is_new), is_awaited) =
        (remote.cache.copy(inputs.result, address.id), urgency == Urgency::Awaited);
    let claim = Claim::new(slot, gate, is_awaited);
    if is_new {
        remote.queue.submit(Open {
            remote: remote.clone(),
            address: address.clone(),
            requests: requests.clone(),
            inputs: *inputs,
            width: subpartitions.len() as u32,
            slot: Arc::downgrade(&claim.slot),
            priority: if is_awaited { Priority::Awaited } else { Priority::Prefetch },
        });
    }
    claim
}

impl CopyView {
    fn new(copy: Arc<OpenCopy>, subpartitions: Range<u32>, context: &Context) -> Self {
        let (outline, spans) = (&copy.outline, copy.layout.parts.sorted_spans());
        let cursor = Cursor::new(outline.directory.clone(), subpartitions.clone());
        Self {
            reader: Reader::new(cursor, outline.frame_bytes),
            placement: Placement::new(outline.directory.clone(), spans, subpartitions.clone()),
            blocks: Blocks::new(copy, context, subpartitions.len() as u32),
            finder: Some(RangeFinder::new()),
        }
    }
}

/// The view that a task waits for.
struct Awaited<'a> {
    view: &'a mut CopyView,
    context: &'a Context,
}

impl Awaited<'_> {
    fn attempt<T>(
        &mut self,
        step: impl FnOnce(&mut Reader, &mut dyn Source) -> Result<T, Stop>,
    ) -> Result<Option<T>> {
        let CopyView { reader, placement, blocks, .. } = self.view;
        let copy = &mut blocks.reader(self.context, Urgency::Awaited);
        unless_missed(step(reader, &mut Unsorted { placement, copy }))
    }
}

impl Frames for Awaited<'_> {
    fn peek(&mut self) -> Result<Next> {
        Ok(self.attempt(Reader::peek)?.unwrap_or(Next::Pending))
    }

    fn read_fitting(&mut self, buffer: &mut [u8]) -> Result<Chunk> {
        let chunk = self.attempt(|reader, source| reader.read_fitting(buffer, source))?;
        Ok(chunk.unwrap_or(Chunk::Pending))
    }
}

fn unless_missed<T>(result: Result<T, Stop>) -> Result<Option<T>, Error> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Miss) => Ok(None),
        Err(Stop::Flawed(offset, flaw)) => {
            Err(flaw.found_in(format_args!("it at offset {offset}")))
        }
        Err(Stop::Failed(cause)) => Err(cause),
    }
}
