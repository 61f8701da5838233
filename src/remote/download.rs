//! Goes on with a gate's channels from their copies, as a stream that never waits.
//!
//! The channels are read in order, on the task's thread. Those behind the first are opened and
//! fetched ahead, within a window and within the gate's share of the memory.

mod blocks;
mod cache;
mod channel;
mod fetch;
mod open;
mod reload;
mod sharing;
mod slot;
mod stash;

pub(super) use cache::Cache;

use super::hub::{Address, Remote};
use super::queue::Lane;
use crate::Listener;
use crate::error::{Error, ErrorKind, Result, error};
use crate::stats::Counter;
use crate::stream::{Entries, Halt, Position, Progress};
use blocks::{Allowance, Urgency};
use channel::Channel;
use slot::Gate;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Enough to keep all requests busy while as many wait to be read.
pub(super) const WINDOW_CHANNELS: usize = 96;
const MAX_PREFETCHED_BLOCKS: usize = 2 * WINDOW_CHANNELS;

/// What a gate reads as a whole. Any of its inputs may yet turn to its copy.
#[derive(Clone, Copy)]
pub(crate) struct Inputs {
    /// Tells the gates of one result from others, since they want the same copies.
    pub(crate) result: u64,
    pub(crate) count: u32,
    /// How many TaskManagers have produced them.
    pub(crate) hosts: u32,
}

/// What is left of one channel.
pub(crate) struct Wanted {
    pub(crate) channel: u32,
    pub(crate) address: Address,
    /// The name that both ends of a stream have for the partition.
    pub(crate) tag: u64,
    pub(crate) subpartitions: Range<u32>,
    pub(crate) start: Position,
}

struct Context {
    remote: Arc<Remote>,
    gate: Arc<Gate>,
    inputs: Inputs,
    requests: Arc<Counter>,
}

pub(crate) struct Download {
    context: Context,
    window: VecDeque<Channel>,
    waiting: VecDeque<Wanted>,
    /// The first failure. The stream ends with it, once the other copies have been looked for.
    failure: Option<Error>,
    failed_channels: Vec<u32>,
    has_store_failed: bool,
}

impl Download {
    /// `listener` is told to fill again, from any thread.
    pub(crate) fn new(remote: Arc<Remote>, inputs: Inputs, listener: Listener) -> Self {
        let gate = Arc::new(Gate::new(listener, remote.clock.clone()));
        remote.cache.join(inputs.result, &gate, inputs.count);
        Self {
            context: Context { remote, gate, inputs, requests: Arc::default() },
            window: VecDeque::new(),
            waiting: VecDeque::new(),
            failure: None,
            failed_channels: Vec::new(),
            has_store_failed: false,
        }
    }

    pub(crate) fn add(&mut self, wanted: Wanted) {
        self.waiting.push_back(wanted);
        self.context.gate.has_news.store(true, SeqCst);
    }

    /// A request that serves several gates counts for the one that asked first.
    pub(crate) fn requests(&self) -> u64 {
        self.context.requests.get()
    }

    /// After a failure, these are all channels whose copies are known to be of no use.
    pub(crate) fn failed_channels(&self) -> &[u32] {
        &self.failed_channels
    }

    /// Returns how many bytes it wrote. `buffer` must hold a frame and an entry's header.
    pub(crate) fn fill(&mut self, buffer: &mut [u8]) -> Result<(usize, Progress)> {
        self.context.gate.note_activity();
        let mut entries = Entries::new(buffer);
        let progress = loop {
            if self.failure.is_some() {
                break self.find_other_failures()?;
            }
            match self.write_first(&mut entries) {
                Ok(None) => {}
                Ok(Some(progress)) => break progress,
                Err(cause) => self.fail_first(&cause),
            }
        };
        if progress == Progress::Pending {
            self.context.gate.note_wait();
        }
        entries.finish(progress)
    }

    /// `None` if there may be more to write at once.
    fn write_first(&mut self, entries: &mut Entries<'_>) -> Result<Option<Progress>> {
        if self.context.gate.has_news.swap(false, SeqCst) {
            self.look_ahead()?;
        }
        let Some(first) = self.window.front_mut() else { return Ok(Some(Progress::Done)) };
        let halt = first.write(&self.context, entries)?;
        let has_ended = matches!(halt, Halt::Ended);
        let has_released = first.blocks().is_some_and(|it| it.release(&self.context, has_ended));
        if has_ended {
            self.window.pop_front();
        }
        if has_released || has_ended {
            self.look_ahead()?;
        }
        Ok(match halt {
            Halt::Full => Some(Progress::More),
            Halt::Pending if !has_released => Some(Progress::Pending),
            // Looking ahead may have dropped the very claim that was to wake the gate.
            Halt::Pending | Halt::Ended => None,
        })
    }

    fn fill_window(&mut self) {
        while self.window.len() < WINDOW_CHANNELS
            && let Some(wanted) = self.waiting.pop_front()
        {
            let urgency = if self.window.is_empty() { Urgency::Awaited } else { Urgency::Prefetch };
            self.window.push_back(Channel::open(wanted, &self.context, urgency));
        }
    }

    /// Opens and fetches what comes next, as far as it may. Only the first channel can fail.
    fn look_ahead(&mut self) -> Result<()> {
        self.fill_window();
        let Self { context, window, .. } = self;
        if context.gate.has_lost_blocks.swap(false, SeqCst) {
            window.iter_mut().filter_map(Channel::blocks).for_each(blocks::Blocks::start_over);
        }
        let bytes = context.remote.cache.bytes_for_each_gate(context.remote.clock.now());
        let mut allowance = Allowance { bytes, blocks: MAX_PREFETCHED_BLOCKS };
        window.iter_mut().filter_map(Channel::blocks).for_each(|it| it.charge(&mut allowance));
        // What is in the cache is claimed first, or fetching for one input would evict another's.
        for (index, channel) in window.iter_mut().enumerate() {
            if channel.blocks().is_none() {
                let planned = match index {
                    0 => channel.plan(context, Urgency::Awaited)?,
                    // It meets the same failure again when its turn has come.
                    _ => channel.plan(context, Urgency::Prefetch).unwrap_or(None),
                };
                planned.map(|blocks| blocks.prefetch(context, Urgency::OnlyCached, &mut allowance));
            }
        }
        for channel in window {
            // Later channels wait for one that is not planned, or they would take its memory.
            if !channel
                .blocks()
                .is_some_and(|it| it.prefetch(context, Urgency::Prefetch, &mut allowance))
            {
                break;
            }
        }
        Ok(())
    }

    fn fail_first(&mut self, cause: &Error) {
        let first = self.window.pop_front().expect("only the first channel fails");
        self.failed_channels.push(first.feed.channel);
        self.failure
            .get_or_insert_with(|| error!(cause.kind(), "cannot read {}: {cause}", first.address));
        if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::Damaged) {
            return;
        }
        // Each further copy that the store refuses would cost a timeout of its own.
        let is_second = std::mem::replace(&mut self.has_store_failed, true);
        if is_second || self.context.remote.queue.is_down(Lane::Read) {
            self.failed_channels.extend(self.window.drain(..).map(|channel| channel.feed.channel));
            self.failed_channels.extend(self.waiting.drain(..).map(|wanted| wanted.channel));
        }
    }

    /// A host that was lost during an outage leaves many copies missing. One restart mends them all
    /// only if the failure names them all.
    fn find_other_failures(&mut self) -> Result<Progress> {
        self.context.gate.has_news.store(false, SeqCst);
        loop {
            self.fill_window();
            let Some(first) = self.window.front_mut() else {
                return Err(self.failure.clone().expect("a channel has failed"));
            };
            match first.poll_copy(&self.context, Urgency::Awaited) {
                Ok(true) => drop(self.window.pop_front()),
                Ok(false) => return Ok(Progress::Pending),
                Err(cause) => self.fail_first(&cause),
            }
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let Context { remote, gate, inputs, .. } = &self.context;
        remote.cache.leave(inputs.result, gate, remote.clock.now());
    }
}
