//! The request that fetches one block of a copy, and checks and decrypts its pages.

use super::open::Layout;
use super::slot::Slot;
use super::stash::Stash;
use crate::error::Error;
use crate::remote::format::{ObjectName, PAGE_BYTES, SEAL_BYTES};
use crate::remote::hub::{Counters, Timeouts};
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request};
use crate::stats::Counter;
use parking_lot::Mutex;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::Duration;

/// The pages of an object, from some offset of the copy on.
pub(super) struct Pages<'a, R> {
    pub(super) layout: &'a Layout,
    pub(super) counters: &'a Counters,
    pub(super) name: ObjectName,
    pub(super) object: R,
    pub(super) offset: u64,
}

impl<R: Read> Pages<'_, R> {
    /// `page` is shorter than a page only at the end of its part.
    pub(super) fn read(&mut self, page: &mut [u8]) -> Result<(), Fault> {
        let Self { layout, counters, name, object, offset } = self;
        let failed = |cause| Fault::of_read(&name.to_string(), &cause);
        object.read_exact(page).map_err(failed)?;
        if let Some(cipher) = &layout.cipher {
            let mut seal = [0; SEAL_BYTES];
            object.read_exact(&mut seal).map_err(failed)?;
            cipher.decrypt(page, *offset, &seal).map_err(|flaw| {
                Fault::Suspect(
                    flaw.found_in(format_args!("{name}, at offset {offset} of the copy")),
                )
            })?;
        }
        *offset += page.len() as u64;
        counters.bytes_read.add(page.len() as u64);
        Ok(())
    }
}

impl Layout {
    /// Widens bytes of one part to multiples of `unit` from the part's start, within the part.
    pub(super) fn aligned(&self, bytes: &Range<u64>, unit: Option<u64>) -> Range<u64> {
        let part = &self.parts.all[self.parts.at(bytes.start)].bytes;
        let unit = unit.unwrap_or(PAGE_BYTES as u64);
        let end = part.start + (bytes.end - part.start).next_multiple_of(unit);
        bytes.start - (bytes.start - part.start) % unit..end.min(part.end)
    }

    /// Asks for bytes that are [aligned](Self::aligned).
    pub(super) fn get<'a>(
        &'a self,
        attempt: &'a Attempt<'_>,
        counters: &'a Counters,
        bytes: &Range<u64>,
    ) -> Result<Pages<'a, Box<dyn Read + 'a>>, Fault> {
        let (name, stored) = self.parts.locate(self.parts.at(bytes.start), bytes);
        let object = attempt.get(&self.address, &self.address.path_of(name), stored);
        let object = object.map_err(|cause| Fault::of_read(&name.to_string(), &cause))?;
        Ok(Pages { layout: self, counters, name, object, offset: bytes.start })
    }
}

pub(super) struct Fetch {
    pub(super) layout: Arc<Layout>,
    pub(super) counters: Arc<Counters>,
    pub(super) requests: Arc<Counter>,
    pub(super) bytes: Range<u64>,
    pub(super) slot: Weak<Slot<Stash>>,
    /// A request that breaks off goes on from what this holds.
    pub(super) stash: Mutex<Option<Stash>>,
    pub(super) priority: Priority,
}

impl Request for Fetch {
    fn lane(&self) -> Lane {
        Lane::Read
    }

    fn priority(&self) -> Option<Priority> {
        (self.slot.strong_count() > 0).then_some(self.priority)
    }

    fn patience(&self, timeouts: &Timeouts) -> Option<Duration> {
        Some(timeouts.read)
    }

    fn task_requests(&self) -> Option<&Counter> {
        Some(&self.requests)
    }

    fn run(&self, attempt: &Attempt<'_>) -> Result<(), Fault> {
        let mut stash = self.stash.lock().take().ok_or(Fault::Dropped)?;
        attempt.resume_after(stash.len() as u64);
        let rest = self.bytes.start + stash.len() as u64..self.bytes.end;
        let filled = self.layout.get(attempt, &self.counters, &rest).and_then(|mut pages| {
            stash.fill(|page| self.priority().ok_or(Fault::Dropped).and_then(|_| pages.read(page)))
        });
        match (&filled, self.slot.upgrade()) {
            (Ok(()), Some(slot)) => slot.settle(Ok(stash)),
            _ => *self.stash.lock() = Some(stash),
        }
        filled
    }

    fn fail(&self, cause: Error) {
        self.slot.upgrade().inspect(|slot| slot.settle(Err(cause)));
    }
}
