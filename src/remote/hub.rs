//! What all uploads and downloads of one TaskManager share.

use super::download::Cache;
use super::format::{Key, ObjectName};
use super::objects::{Clock, ObjectStore};
use super::queue::{Lane, Queue};
use super::upload::Leases;
use crate::Store;
use crate::stats::Counter;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A store that takes nothing for this long counts as down. A job loses this much to an outage.
const MAX_OUTAGE_DELAY: Duration = Duration::from_secs(15);
/// How long closing waits for the last deletes.
const CLOSING_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct RemoteOptions {
    /// How many the host lends for requests: at least three.
    pub(crate) threads: usize,
    /// Each put may stage its whole object, on a disk or on the heap.
    pub(crate) max_puts: usize,
    /// How long a host may be silent. The limits for the store follow from it.
    pub(crate) host_timeout: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    /// After this, tasks that have a local file no longer wait for the store.
    pub(super) outage: Duration,
    /// After this, a writer that has no room on the disk fails.
    pub(super) write: Duration,
    /// After this, a reader gives a copy up, and its producer runs again.
    pub(super) read: Duration,
}

/// Where a copy is, and what opens it.
pub(crate) struct Address {
    /// The URI of its run's folder, for the store alone, since it may hold a secret.
    pub(crate) run: Box<str>,
    /// What messages call that folder.
    pub(crate) run_name: Box<str>,
    /// The copy's folder, inside the run's.
    pub(crate) folder: Box<str>,
    /// The id of the partition's file. All checks are tied to it.
    pub(crate) id: u64,
    pub(crate) key: Option<Key>,
}

impl Address {
    pub(super) fn path_of(&self, object: ObjectName) -> String {
        format!("{}/{object}", self.folder)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.run_name, self.folder)
    }
}

#[derive(Default)]
pub(super) struct Counters {
    pub(super) bytes_written: Counter,
    pub(super) bytes_read: Counter,
    pub(super) retries: Counter,
    pub(super) overflowed_partitions: Counter,
    /// The size of the partitions that have gone on without waiting for their copies.
    pub(super) uncopied_bytes: Counter,
    pub(super) puts: Counter,
    pub(super) gets: Counter,
    pub(super) lists: Counter,
    pub(super) deletes: Counter,
    /// What uploads remember in order to sort their spans.
    pub(super) waiting_edges: Counter,
}

pub(crate) struct Remote {
    pub(super) clock: Arc<dyn Clock>,
    pub(super) timeouts: Timeouts,
    pub(super) queue: Queue,
    pub(super) cache: Cache,
    pub(super) leases: Leases,
    pub(super) counters: Arc<Counters>,
}

impl Remote {
    /// `seed` spreads the retries of many TaskManagers.
    pub(crate) fn new(
        store: &Store,
        options: &RemoteOptions,
        clock: Arc<dyn Clock>,
        seed: u64,
    ) -> Self {
        let (write, read) = (options.host_timeout, options.host_timeout.saturating_mul(2));
        let timeouts = Timeouts { outage: read.min(MAX_OUTAGE_DELAY), write, read };
        let counters = Arc::<Counters>::default();
        Self {
            queue: Queue::new(options, timeouts, clock.clone(), counters.clone(), seed),
            cache: Cache::new(store),
            leases: Leases::default(),
            clock,
            timeouts,
            counters,
        }
    }

    /// The life of a thread that makes requests. Their number bounds the requests in flight.
    pub(crate) fn serve(&self, store: &dyn ObjectStore) {
        while let Some(ticket) = self.queue.wait_for_next() {
            let outcome = self.queue.attempt(&ticket, store);
            self.queue.end(ticket, outcome);
        }
    }

    /// The life of the one thread that watches deadlines. It makes no request, so it never hangs.
    pub(crate) fn keep_time(&self) {
        while !self.queue.is_closed() {
            crate::error::contain_panic("the remote folder's timer", || self.tick());
            self.clock.pause();
        }
    }

    pub(super) fn tick(&self) {
        self.queue.tick();
        self.cache.forget_unused_results(self.clock.now());
    }

    /// In the order of `io.spillway.RemoteStore.Figure`.
    pub(crate) fn figures(&self) -> [u64; 9] {
        let all = &*self.counters;
        [
            &all.bytes_written,
            &all.bytes_read,
            &all.retries,
            &all.overflowed_partitions,
            &all.uncopied_bytes,
            &all.puts,
            &all.gets,
            &all.lists,
            &all.deletes,
        ]
        .map(Counter::get)
    }

    /// Gives what released partitions have left a moment to be deleted, and fails all the rest.
    pub(crate) fn close(&self) {
        let deadline = self.clock.now() + CLOSING_PATIENCE;
        let is_busy = |lane| self.queue.is_running(lane) && !self.queue.is_down(lane);
        while (is_busy(Lane::Write) || is_busy(Lane::Delete)) && self.clock.now() < deadline {
            self.clock.pause();
        }
        self.queue.close();
        self.cache.forget_unused_results(Duration::MAX);
    }
}
