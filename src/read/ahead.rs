//! The I/O threads' queue: reads for views that must not wait, in file order, within a budget.
//!
//! When memory is short, windows that their views leave lying are dropped. So idle views, however
//! many, cannot starve an active one.

use super::buffer::BlockPool;
use super::cursor::Cursor;
use super::window::Window;
use crate::disk::PartitionFile;
use crate::error::{Error, Result, contain_panic};
use crate::stats::Counters;
use crate::sync::{Condvar, Mutex};
use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MAX_WINDOW_BYTES: usize = 2 << 20;
/// A window's room for headers and index entries, beside one whole frame.
const METADATA_BYTES: usize = 1 << 10;
/// How long a window is safe from being dropped after its view last read from it.
const GRACE: Duration = Duration::from_millis(100);
/// The grace doubles with each window lost in a row, or a view that is always late would starve.
const MAX_GRACE_DOUBLINGS: u32 = 12;

/// A partition's id, and a view's number within it.
type ViewKey = (u64, u64);
/// A partition's id, an offset in its file, and a view's number: the order of service.
type QueueKey = (u64, u64, u64);

pub(crate) struct Request {
    pub(crate) view: u64,
    pub(crate) file: Arc<PartitionFile>,
    pub(crate) cursor: Cursor,
    /// How many of the view's windows were dropped since it last delivered anything.
    pub(crate) lost_windows: u32,
    pub(crate) listener: Option<Arc<dyn Fn() + Send + Sync>>,
}

/// What has become of a view's request.
pub(crate) enum Ahead {
    Nothing,
    Waiting,
    Ready(Arc<Window>),
    Failed(Error),
}

enum Slot {
    Queued(QueueKey),
    Loading,
    Ready { window: Arc<Window>, last_used: Instant, grace: Duration },
    Failed(Error),
}

pub(crate) struct ReadAhead {
    state: Mutex<State>,
    changed: Condvar,
    counters: Arc<Counters>,
    pool: Arc<BlockPool>,
    budget_bytes: usize,
    min_window_bytes: usize,
}

#[derive(Default)]
struct State {
    slots: HashMap<ViewKey, Slot>,
    queue: BTreeMap<QueueKey, Request>,
    /// Requests are served upwards from here, like a lift that then starts again at the bottom.
    last_served: QueueKey,
    used_bytes: usize,
    last_sweep: Option<Instant>,
    closed: bool,
}

impl ReadAhead {
    pub(crate) fn new(counters: Arc<Counters>, budget_bytes: usize, frame_bytes: usize) -> Self {
        Self {
            state: Mutex::default(),
            changed: Condvar::default(),
            counters,
            pool: BlockPool::new(),
            budget_bytes,
            min_window_bytes: frame_bytes + METADATA_BYTES,
        }
    }

    /// Queues a read in place of the view's window. The view must not be waiting already.
    pub(crate) fn request(&self, request: Request) {
        let (partition, view) = (request.file.id, request.view);
        let key = (partition, request.cursor.lowest_offset(), view);
        let mut state = self.state.lock();
        if state.closed {
            drop(state);
            return;
        }
        let old = state.slots.insert((partition, view), Slot::Queued(key));
        let _dropped_outside_the_lock = old.as_ref().and_then(|old| self.vacate(&mut state, old));
        state.queue.insert(key, request);
        drop(state);
        self.changed.notify_one();
    }

    pub(crate) fn poll(&self, view: ViewKey) -> Ahead {
        match self.state.lock().slots.get(&view) {
            None => Ahead::Nothing,
            Some(Slot::Queued(_) | Slot::Loading) => Ahead::Waiting,
            Some(Slot::Failed(error)) => Ahead::Failed(error.clone()),
            Some(Slot::Ready { window, .. }) => Ahead::Ready(window.clone()),
        }
    }

    /// For a view that has delivered something. One that only peeks must not keep its window.
    pub(crate) fn renew(&self, view: ViewKey) {
        if let Some(Slot::Ready { last_used, .. }) = self.state.lock().slots.get_mut(&view) {
            *last_used = Instant::now();
        }
    }

    pub(crate) fn forget_view(&self, view: ViewKey) {
        let mut state = self.state.lock();
        let slot = state.slots.remove(&view);
        let _dropped_outside_the_lock =
            slot.as_ref().and_then(|slot| self.vacate(&mut state, slot));
        self.offer_freed_memory(state);
    }

    pub(crate) fn forget_partition(&self, partition_id: u64) {
        self.forget_where(|view, _| view.0 == partition_id);
    }

    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.pool.close();
        self.forget_where(|_, _| true);
        self.changed.notify_all();
    }

    fn forget_where(&self, mut condition: impl FnMut(&ViewKey, &Slot) -> bool) {
        let mut state = self.state.lock();
        let slots: Vec<_> = state.slots.extract_if(|view, slot| condition(view, slot)).collect();
        let _dropped_outside_the_lock: Vec<_> =
            slots.iter().filter_map(|(_, slot)| self.vacate(&mut state, slot)).collect();
        self.offer_freed_memory(state);
    }

    fn offer_freed_memory(&self, state: crate::sync::MutexGuard<'_, State>) {
        let is_wanted = !state.queue.is_empty();
        drop(state);
        if is_wanted {
            self.changed.notify_one();
        }
    }

    /// Gives back what a removed slot held. A request's listener may run code when it is dropped.
    fn vacate(&self, state: &mut State, slot: &Slot) -> Option<Request> {
        match slot {
            Slot::Queued(key) => return state.queue.remove(key),
            Slot::Ready { window, .. } => self.recount(state, window.memory_bytes(), 0),
            Slot::Loading | Slot::Failed(_) => {}
        }
        None
    }

    fn recount(&self, state: &mut State, before_bytes: usize, after_bytes: usize) {
        state.used_bytes = state.used_bytes - before_bytes + after_bytes;
        self.counters.read_memory_bytes.subtract(before_bytes as u64);
        self.counters.read_memory_bytes.add(after_bytes as u64);
    }

    /// An I/O thread's life: serves requests until the store closes.
    pub(crate) fn serve(&self) {
        while let Some((request, quota_bytes)) = self.next_request() {
            let loaded = catch_unwind(AssertUnwindSafe(|| load(&request, &self.pool, quota_bytes)))
                .unwrap_or_else(|payload| Err(Error::from_panic(&*payload)));
            let view = (request.file.id, request.view);
            let mut state = self.state.lock();
            let is_awaited = matches!(state.slots.get(&view), Some(Slot::Loading));
            let kept_bytes =
                loaded.as_ref().ok().filter(|_| is_awaited).map_or(0, Window::memory_bytes);
            self.recount(&mut state, quota_bytes, kept_bytes);
            if is_awaited {
                let slot = loaded.map_or_else(Slot::Failed, |window| Slot::Ready {
                    window: Arc::new(window),
                    last_used: Instant::now(),
                    grace: GRACE * (1 << request.lost_windows.min(MAX_GRACE_DOUBLINGS)),
                });
                state.slots.insert(view, slot);
            }
            self.offer_freed_memory(state);
            if let Some(listener) = request.listener.filter(|_| is_awaited) {
                contain_panic("a view's listener", || listener());
            }
        }
    }

    fn next_request(&self) -> Option<(Request, usize)> {
        let mut state = self.state.lock();
        while !state.closed {
            let upwards = state.queue.range(state.last_served..).next();
            let Some((&key, _)) = upwards.or(state.queue.first_key_value()) else {
                state = self.changed.wait(state, None);
                continue;
            };
            // Half the fair share, so that views that come later find room too.
            let share = (self.budget_bytes / (2 * state.slots.len())).min(MAX_WINDOW_BYTES);
            let quota_bytes = share
                .min(self.budget_bytes.saturating_sub(state.used_bytes))
                .max(self.min_window_bytes);
            if state.used_bytes == 0 || state.used_bytes + quota_bytes <= self.budget_bytes {
                let request = state.queue.remove(&key)?;
                state.slots.insert((key.0, key.2), Slot::Loading);
                // Just past this request, so that no view can keep the lift to itself.
                state.last_served = (key.0, key.1, key.2 + 1);
                self.recount(&mut state, 0, quota_bytes);
                return Some((request, quota_bytes));
            }
            if state.last_sweep.is_some_and(|at| at.elapsed() < GRACE / 4) {
                state = self.changed.wait(state, Some(GRACE / 4));
            } else {
                let now = Instant::now();
                state.last_sweep = Some(now);
                drop(state);
                self.forget_where(|_, slot| match slot {
                    Slot::Ready { last_used, grace, .. } => now - *last_used > *grace,
                    _ => false,
                });
                state = self.state.lock();
            }
        }
        None
    }
}

fn load(request: &Request, pool: &Arc<BlockPool>, quota_bytes: usize) -> Result<Window> {
    let (file, window) = (&request.file, Window::empty(pool.clone()));
    if file.if_open().is_none() {
        let _open = file.open()?;
        if file.if_open().is_some() {
            // The view missed for want of a descriptor, and may well find the data cached.
            return Ok(window);
        }
    }
    window.load(file, request.cursor.clone(), quota_bytes)
}
