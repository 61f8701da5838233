//! The I/O threads' queue: reads for views that must not wait, in file order, within a budget.
//!
//! When memory is short, windows that their views leave lying are dropped, and slow views never get
//! all of it. So neither, however many, can starve a quick one.

mod budget;
mod pace;
mod queue;

pub(crate) use pace::Pace;

use super::buffer::BlockPool;
use super::cursor::Cursor;
use super::window::Window;
use crate::disk::{PartitionFile, Storage};
use crate::error::{Error, Result, contain_panic};
use crate::stats::Counters;
use crate::sync::{Condvar, Mutex};
use budget::Budget;
use pace::{GRACE, Lane};
use queue::{LineKey, Position, Queue};
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

/// A window's room for headers and index entries, beside one whole frame.
const METADATA_BYTES: usize = 1 << 10;

/// A partition's id, and a view's number within it.
type ViewKey = (u64, u64);

pub(crate) struct Request {
    pub(crate) view: u64,
    pub(crate) file: Arc<PartitionFile>,
    pub(crate) cursor: Cursor,
    pub(crate) pace: Arc<Pace>,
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
    Queued(LineKey, Position),
    Loading,
    Ready { window: Arc<Window>, lane: Lane, pace: Arc<Pace> },
    Failed(Error),
}

pub(crate) struct ReadAhead {
    state: Mutex<State>,
    changed: Condvar,
    counters: Arc<Counters>,
    pool: Arc<BlockPool>,
    directories: usize,
}

struct State {
    slots: HashMap<ViewKey, Slot>,
    queue: Queue<Request>,
    budget: Budget,
    threads: usize,
    /// How many of them read from each directory now, by its number.
    reading: HashMap<usize, usize>,
    last_sweep: Option<Instant>,
    closed: bool,
}

impl State {
    /// One thread is always left for the other directories, in case this one hangs.
    fn has_thread_for(&self, directory: usize, directories: usize) -> bool {
        directories == 1
            || self.reading.get(&directory).is_none_or(|&busy| busy + 1 < self.threads.max(2))
    }
}

impl ReadAhead {
    pub(crate) fn new(storage: &Storage, budget_bytes: usize, frame_bytes: usize) -> Self {
        let state = State {
            slots: HashMap::new(),
            queue: Queue::new(),
            budget: Budget::new(budget_bytes, frame_bytes + METADATA_BYTES),
            threads: 0,
            reading: HashMap::new(),
            last_sweep: None,
            closed: false,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::default(),
            counters: storage.counters.clone(),
            pool: BlockPool::new(),
            directories: storage.directories.count(),
        }
    }

    /// Queues a read in place of the view's window. The view must not be waiting already.
    pub(crate) fn request(&self, request: Request) {
        let (partition, view) = (request.file.id, request.view);
        let key = (partition, request.cursor.lowest_offset(), view);
        let line = (request.file.directory_number(), request.pace.note_request(Instant::now()));
        let mut state = self.state.lock();
        if state.closed {
            drop(state);
            return;
        }
        let old = state.slots.insert((partition, view), Slot::Queued(line, key));
        let _dropped_outside_the_lock = old.as_ref().and_then(|old| self.vacate(&mut state, old));
        state.queue.insert(line, key, request);
        drop(state);
        self.changed.notify_one();
    }

    pub(crate) fn poll(&self, view: ViewKey) -> Ahead {
        match self.state.lock().slots.get(&view) {
            None => Ahead::Nothing,
            Some(Slot::Queued(..) | Slot::Loading) => Ahead::Waiting,
            Some(Slot::Failed(error)) => Ahead::Failed(error.clone()),
            Some(Slot::Ready { window, .. }) => Ahead::Ready(window.clone()),
        }
    }

    pub(crate) fn forget_view(&self, view: ViewKey) {
        let mut state = self.state.lock();
        let slot = state.slots.remove(&view);
        let _dropped_outside_the_lock =
            slot.as_ref().and_then(|slot| self.vacate(&mut state, slot));
        self.wake_if_wanted(state);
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
        self.wake_if_wanted(state);
    }

    fn wake_if_wanted(&self, state: crate::sync::MutexGuard<'_, State>) {
        let is_wanted = state.queue.waiting_lines().next().is_some();
        drop(state);
        if is_wanted {
            self.changed.notify_one();
        }
    }

    /// Gives back what a removed slot held. A request's listener may run code when it is dropped.
    fn vacate(&self, state: &mut State, slot: &Slot) -> Option<Request> {
        match slot {
            Slot::Queued(line, key) => return state.queue.remove(*line, *key),
            Slot::Ready { window, lane, .. } => {
                self.recount(state, *lane, window.memory_bytes(), 0)
            }
            Slot::Loading | Slot::Failed(_) => {}
        }
        None
    }

    fn recount(&self, state: &mut State, lane: Lane, before_bytes: usize, after_bytes: usize) {
        state.budget.recount(lane, before_bytes, after_bytes);
        self.counters.read_memory_bytes.subtract(before_bytes as u64);
        self.counters.read_memory_bytes.add(after_bytes as u64);
    }

    /// An I/O thread's life: serves requests until the store closes.
    pub(crate) fn serve(&self) {
        self.state.lock().threads += 1;
        while let Some((request, (directory, lane), quota_bytes)) = self.next_request() {
            let loaded = catch_unwind(AssertUnwindSafe(|| load(&request, &self.pool, quota_bytes)))
                .unwrap_or_else(|payload| Err(Error::from_panic(&*payload)));
            let view = (request.file.id, request.view);
            let mut state = self.state.lock();
            let is_awaited = matches!(state.slots.get(&view), Some(Slot::Loading));
            let kept_bytes =
                loaded.as_ref().ok().filter(|_| is_awaited).map_or(0, Window::memory_bytes);
            self.recount(&mut state, lane, quota_bytes, kept_bytes);
            state.reading.entry(directory).and_modify(|busy| *busy -= 1);
            if is_awaited {
                request.pace.note_window(Instant::now());
                let slot = loaded.map_or_else(Slot::Failed, |window| Slot::Ready {
                    window: Arc::new(window),
                    lane,
                    pace: request.pace.clone(),
                });
                state.slots.insert(view, slot);
            }
            self.wake_if_wanted(state);
            if let Some(listener) = request.listener.filter(|_| is_awaited) {
                contain_panic("a view's listener", || listener());
            }
        }
    }

    fn next_request(&self) -> Option<(Request, LineKey, usize)> {
        let mut state = self.state.lock();
        while !state.closed {
            let (next, is_memory_short) = self.choose(&state);
            if is_memory_short && state.last_sweep.is_none_or(|at| at.elapsed() >= GRACE / 4) {
                let now = Instant::now();
                state.last_sweep = Some(now);
                drop(state);
                self.forget_where(|_, slot| match slot {
                    Slot::Ready { lane, pace, .. } => pace.forfeits_window(*lane, now),
                    _ => false,
                });
                state = self.state.lock();
            } else if let Some((line @ (directory, lane), quota_bytes)) = next {
                let request = state.queue.pop(line)?;
                state.slots.insert((request.file.id, request.view), Slot::Loading);
                *state.reading.entry(directory).or_default() += 1;
                self.recount(&mut state, lane, 0, quota_bytes);
                // This thread may have been the one to watch the clock, and may not come back.
                self.wake_if_wanted(state);
                return Some((request, line, quota_bytes));
            } else {
                state = self.changed.wait(state, is_memory_short.then_some(GRACE / 4));
            }
        }
        None
    }

    /// The line to serve now, with the size of its window, and whether any waits for memory.
    fn choose(&self, state: &State) -> (Option<(LineKey, usize)>, bool) {
        let lines = || {
            let has_thread = |line: &LineKey| state.has_thread_for(line.0, self.directories);
            state.queue.waiting_lines().filter(has_thread)
        };
        // Reads that hang keep their memory, and must leave some for the other threads.
        let sharers = state.slots.len().max(state.threads);
        let quota = |(_, lane): LineKey| state.budget.quota(lane, sharers);
        // It keeps its turn until there is room, so that quick views cannot starve slow ones.
        let next = lines().find(|line| state.budget.is_open_to(line.1));
        (
            next.and_then(|line| Some((line, quota(line)?))),
            lines().any(|line| quota(line).is_none()),
        )
    }
}

/// What is fetched from the remote folder shares the budget, and the blocks.
#[cfg(feature = "jni")]
impl ReadAhead {
    pub(crate) fn max_lent_bytes(&self) -> usize {
        self.state.lock().budget.max_lent_bytes()
    }

    pub(crate) fn lend(&self, bytes: usize) -> bool {
        let mut state = self.state.lock();
        state.budget.lend(bytes).then(|| self.recount(&mut state, Lane::Slow, 0, bytes)).is_some()
    }

    pub(crate) fn take_back(&self, bytes: usize) {
        let mut state = self.state.lock();
        state.budget.take_back(bytes);
        self.recount(&mut state, Lane::Slow, bytes, 0);
        self.wake_if_wanted(state);
    }

    pub(crate) fn buffer(&self) -> super::buffer::Buffer {
        super::buffer::Buffer::new(self.pool.clone())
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
