//! A store's threads that encode frames while a core is idle.

use super::handover::Handover;
use crate::frame::{Batch, FirstAttempts, Workbench};
// Not the locks of `sync`: no result hangs on these, and loom would try every order of them.
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::{Arc, Once, Weak};
use std::thread;

/// A writer keeps about this many busy on text, since it still sorts the records itself.
const MAX_THREADS: usize = 4;
const MAX_OFFERS: usize = 64;

pub(super) type Job = Handover<Batch, FirstAttempts>;

pub(crate) struct EncoderPool {
    threads: usize,
    started: Once,
    /// `None` once closed. Helpers take the newest, and writers take back their oldest.
    offers: Mutex<Option<VecDeque<Weak<Job>>>>,
    offered: Condvar,
}

impl EncoderPool {
    /// Only Linux can run a thread on idle cores alone.
    pub(crate) fn for_this_machine() -> Arc<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let is_possible = cfg!(all(target_os = "linux", not(any(spillway_loom, fuzzing, miri))));
        Self::new(if is_possible { MAX_THREADS.min(cores - 1) } else { 0 })
    }

    pub(crate) fn new(threads: usize) -> Arc<Self> {
        let offers = Mutex::new(Some(VecDeque::new()));
        Arc::new(Self { threads, started: Once::new(), offers, offered: Condvar::new() })
    }

    /// Its offers wait for a test to call [`help_once`](Self::help_once).
    #[cfg(all(test, not(spillway_loom)))]
    pub(crate) fn by_hand() -> Arc<Self> {
        let pool = Self::new(1);
        pool.started.call_once(|| ());
        pool
    }

    #[cfg(all(test, not(spillway_loom)))]
    pub(crate) fn help_once(&self) -> bool {
        let job =
            self.offers.lock().as_mut().and_then(VecDeque::pop_back).and_then(|job| job.upgrade());
        job.map(|job| {
            job.help(|batch, output| batch.attempt_all(&mut Workbench::default(), output))
        })
        .is_some()
    }

    /// How many batches wait for a thread, and are still wanted by their writers.
    #[cfg(all(test, not(spillway_loom)))]
    pub(crate) fn waiting_batches(&self) -> usize {
        self.offers.lock().iter().flatten().filter(|offer| offer.strong_count() > 0).count()
    }

    pub(super) fn has_threads(&self) -> bool {
        self.threads > 0
    }

    /// An offer may be lost, since a helper that has been stopped may hold the lock.
    pub(super) fn offer(self: &Arc<Self>, job: &Arc<Job>) {
        self.started.call_once(|| (0..self.threads).for_each(|_| self.start_thread()));
        if let Some(offers) = self.offers.try_lock().as_deref_mut().and_then(Option::as_mut) {
            if offers.len() == MAX_OFFERS {
                offers.pop_front();
            }
            offers.push_back(Arc::downgrade(job));
        }
        self.offered.notify_one();
    }

    /// Not one of a host's threads, which would take its low priority into the host's locks.
    fn start_thread(self: &Arc<Self>) {
        let pool = self.clone();
        let serve = move || {
            if run_on_idle_cores_only() {
                pool.serve();
            }
        };
        // Without it, writers do all the work themselves.
        _ = thread::Builder::new().name("spillway-encode".into()).spawn(serve);
    }

    fn serve(&self) {
        let mut workbench = Workbench::default();
        while let Some(offer) = self.next_offer() {
            // A batch that makes this panic does so again on its writer's thread, which reports it.
            let help = std::panic::AssertUnwindSafe(|| {
                offer.upgrade().inspect(|job| {
                    job.help(|batch, output| batch.attempt_all(&mut workbench, output))
                });
            });
            if std::panic::catch_unwind(help).is_err() {
                workbench = Workbench::default();
            }
        }
    }

    fn next_offer(&self) -> Option<Weak<Job>> {
        let mut offers = self.offers.lock();
        loop {
            if let Some(offer) = offers.as_mut()?.pop_back() {
                return Some(offer);
            }
            self.offered.wait(&mut offers);
        }
    }

    /// The threads end as soon as a core is idle. They hold nothing of the store's.
    pub(crate) fn close(&self) {
        self.offers.lock().take();
        self.offered.notify_all();
    }
}

#[cfg(target_os = "linux")]
fn run_on_idle_cores_only() -> bool {
    // SAFETY: all zeros are valid parameters, which the call only reads, and the thread is this one.
    unsafe {
        libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_IDLE, &std::mem::zeroed())
            == 0
    }
}

#[cfg(not(target_os = "linux"))]
fn run_on_idle_cores_only() -> bool {
    false
}
