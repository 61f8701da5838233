//! The request that reads a part of a block back from the disk, once the page cache has dropped it.
//!
//! The task's thread does not do that itself, since it may hold a lock that Netty's threads need.

use super::slot::{Slot, Value};
use super::stash::Stash;
use crate::error::Error;
use crate::remote::hub::Timeouts;
use crate::remote::queue::{Attempt, Fault, Lane, Priority, Request};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub(super) struct Reload {
    pub(super) source: Arc<Slot<Stash>>,
    /// Where in the source the bytes start.
    pub(super) offset: usize,
    pub(super) slot: Weak<Slot<Stash>>,
    pub(super) stash: Mutex<Option<Stash>>,
}

impl Reload {
    fn read(&self) -> Option<Stash> {
        let Value::Ready(source) = self.source.value() else { return None };
        let (mut stash, mut offset) = (self.stash.lock().take()?, self.offset);
        let read_page = |page: &mut [u8]| {
            offset += page.len();
            source.read(page, offset - page.len()).map_err(|_| Fault::Dropped)
        };
        stash.fill(read_page).is_ok().then_some(stash)
    }

    /// A writer has taken the room on the disk, or the disk has failed. The store still has it.
    fn give_up(&self) {
        self.source.evict();
        self.slot.upgrade().inspect(|slot| slot.evict());
    }
}

impl Request for Reload {
    fn lane(&self) -> Lane {
        Lane::Disk
    }

    fn priority(&self) -> Option<Priority> {
        (self.slot.strong_count() > 0).then_some(Priority::Awaited)
    }

    fn patience(&self, timeouts: &Timeouts) -> Option<Duration> {
        Some(timeouts.outage)
    }

    fn run(&self, _: &Attempt<'_>) -> Result<(), Fault> {
        match (self.read(), self.slot.upgrade()) {
            (Some(stash), Some(slot)) => slot.settle(Ok(stash)),
            (Some(_), None) => {}
            (None, _) => self.give_up(),
        }
        Ok(())
    }

    fn fail(&self, _: Error) {
        self.give_up();
    }
}
