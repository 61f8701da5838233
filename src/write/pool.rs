//! A store's threads that encode frames while a core is idle.

use super::handover::Handover;
use crate::frame::{Batch, FirstAttempts, Workbench};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
// A helper may stop for long at any point, and parking_lot's table of waiters is shared by all locks.
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread::{self, Thread};

/// A writer keeps about this many busy on text, since it still sorts the records itself.
const MAX_THREADS: usize = 4;
const MAX_OFFERS: usize = 64;
/// Waking a thread costs a writer about as much as encoding a frame of numbers, so offers gather first.
const OFFERS_TO_WAKE: usize = 3;

pub(super) type Job = Handover<Batch, FirstAttempts>;

pub(crate) struct EncoderPool {
    threads: usize,
    started: OnceLock<Vec<Thread>>,
    /// Helpers take the newest, and writers take back their oldest.
    offers: Mutex<VecDeque<Weak<Job>>>,
    is_closed: AtomicBool,
}

impl EncoderPool {
    pub(crate) fn for_this_machine() -> Arc<Self> {
        let is_real = cfg!(not(any(spillway_loom, fuzzing, miri)));
        Self::new(if is_real { MAX_THREADS.min(spare_cores()) } else { 0 })
    }

    pub(crate) fn new(threads: usize) -> Arc<Self> {
        let (started, offers, is_closed) = Default::default();
        Arc::new(Self { threads, started, offers, is_closed })
    }

    /// Its offers wait for a test to call [`help_once`](Self::help_once).
    #[cfg(all(test, not(spillway_loom)))]
    pub(crate) fn by_hand() -> Arc<Self> {
        let pool = Self::new(1);
        pool.started.get_or_init(Vec::new);
        pool
    }

    #[cfg(all(test, not(spillway_loom)))]
    pub(crate) fn help_once(&self) -> bool {
        let job = self.newest_offer().and_then(|job| job.upgrade());
        job.map(|job| {
            job.help(|batch, output| batch.attempt_all(&mut Workbench::default(), output))
        })
        .is_some()
    }

    /// How many batches wait for a thread, and are still wanted by their writers.
    #[cfg(all(test, not(spillway_loom)))]
    pub(crate) fn waiting_batches(&self) -> usize {
        self.offers.lock().unwrap().iter().filter(|offer| offer.strong_count() > 0).count()
    }

    pub(super) fn has_threads(&self) -> bool {
        self.threads > 0
    }

    /// An offer may be lost, since a helper that has been stopped may hold the lock.
    pub(super) fn offer(self: &Arc<Self>, job: &Arc<Job>) {
        let start = || (0..self.threads).filter_map(|_| self.start_thread()).collect();
        let threads = self.started.get_or_init(start);
        let Ok(mut offers) = self.offers.try_lock() else { return };
        if offers.len() == MAX_OFFERS {
            offers.pop_front();
        }
        offers.push_back(Arc::downgrade(job));
        let is_worth_waking = offers.len() >= OFFERS_TO_WAKE;
        drop(offers);
        if is_worth_waking {
            threads.iter().for_each(Thread::unpark);
        }
    }

    /// Not one of a host's threads, which would take its low priority into the host's locks.
    fn start_thread(self: &Arc<Self>) -> Option<Thread> {
        let pool = self.clone();
        let serve = move || {
            if run_on_idle_cores_only() {
                pool.serve();
            }
        };
        // Without it, writers do all the work themselves.
        let started = thread::Builder::new().name("spillway-encode".into()).spawn(serve);
        started.ok().map(|handle| handle.thread().clone())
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
        while !self.is_closed.load(SeqCst) {
            match self.newest_offer() {
                None => thread::park(),
                offer => return offer,
            }
        }
        None
    }

    fn newest_offer(&self) -> Option<Weak<Job>> {
        self.offers.lock().ok()?.pop_back()
    }

    /// The threads end as soon as a core is idle. They hold nothing of the store's.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        // This waits for a start that is under way, so that no thread misses the news.
        self.started.get_or_init(Vec::new).iter().for_each(Thread::unpark);
    }
}

/// None under a CPU quota, which charges time on idle cores in full.
#[cfg(target_os = "linux")]
fn spare_cores() -> usize {
    let cores = rustix::thread::sched_getaffinity(None).map_or(1, |cores| cores.count() as usize);
    let granted = thread::available_parallelism().map_or(1, usize::from);
    if granted < cores { 0 } else { cores - 1 }
}

/// Only Linux can run a thread on idle cores alone.
#[cfg(not(target_os = "linux"))]
fn spare_cores() -> usize {
    0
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
