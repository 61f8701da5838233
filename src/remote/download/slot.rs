//! The result of a request, and the claims of the gates that want it.

use crate::Listener;
use crate::error::{Error, contain_panic};
use crate::remote::objects::Clock;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// A task that takes nothing for so long loses its claims, if others need the memory.
const STALL: Duration = Duration::from_secs(2);
const WAITING: u64 = u64::MAX;

/// What other threads know of one gate.
pub(super) struct Gate {
    listener: Listener,
    clock: Arc<dyn Clock>,
    pub(super) opened_at: Duration,
    /// When its task last asked for data or was told of some, in milliseconds, or `WAITING`.
    active_at: AtomicU64,
    /// Whether a request has ended, or the cache has taken a block away, since the gate looked.
    pub(super) has_news: AtomicBool,
    pub(super) has_lost_blocks: AtomicBool,
}

impl Gate {
    pub(super) fn new(listener: Listener, clock: Arc<dyn Clock>) -> Self {
        let opened_at = clock.now();
        let active_at = AtomicU64::new(opened_at.as_millis() as u64);
        Self {
            listener,
            clock,
            opened_at,
            active_at,
            has_news: false.into(),
            has_lost_blocks: false.into(),
        }
    }

    pub(super) fn note_activity(&self) {
        self.active_at.store(self.clock.now().as_millis() as u64, SeqCst);
    }

    /// A gate that waits for the store is not stalled, however long that takes.
    pub(super) fn note_wait(&self) {
        self.active_at.store(WAITING, SeqCst);
        if self.has_news.load(SeqCst) {
            self.note_activity();
        }
    }

    pub(super) fn is_stalled(&self, now: Duration) -> bool {
        Duration::from_millis(self.active_at.load(SeqCst)) + STALL <= now
    }

    fn wake(&self) {
        self.has_news.store(true, SeqCst);
        let now = self.clock.now().as_millis() as u64;
        _ = self.active_at.compare_exchange(WAITING, now, SeqCst, SeqCst);
        contain_panic("a download's listener", || (self.listener)());
    }
}

pub(super) enum Value<T> {
    Loading,
    Ready(Arc<T>),
    Failed(Error),
    Evicted,
}

pub(super) struct Slot<T>(Mutex<(Value<T>, Vec<Arc<Gate>>)>);

impl<T> Slot<T> {
    pub(super) fn new(value: Value<T>) -> Arc<Self> {
        Arc::new(Self(Mutex::new((value, Vec::new()))))
    }

    pub(super) fn value(&self) -> Value<T> {
        match &self.0.lock().0 {
            Value::Loading => Value::Loading,
            Value::Ready(value) => Value::Ready(value.clone()),
            Value::Failed(cause) => Value::Failed(cause.clone()),
            Value::Evicted => Value::Evicted,
        }
    }

    /// Whoever comes after a failure asks again, since the store may be back.
    pub(super) fn is_usable(&self) -> bool {
        matches!(self.0.lock().0, Value::Loading | Value::Ready(_))
    }

    /// Only the first result counts, since a request may end after it has been given up.
    pub(super) fn settle(&self, result: Result<T, Error>) {
        let mut state = self.0.lock();
        if matches!(state.0, Value::Loading) {
            state.0 = result.map_or_else(Value::Failed, |value| Value::Ready(Arc::new(value)));
            let gates = state.1.clone();
            drop(state);
            gates.iter().for_each(|gate| gate.wake());
        }
    }

    /// Gives its value up, unless that is loading, or a gate that is not stalled has a claim.
    pub(super) fn try_evict(&self, now: Duration) -> bool {
        let (value, gates) = &mut *self.0.lock();
        let may_go = match value {
            Value::Loading => false,
            Value::Ready(_) => gates.iter().all(|gate| gate.is_stalled(now)),
            Value::Failed(_) | Value::Evicted => return true,
        };
        if may_go {
            *value = Value::Evicted;
            for gate in gates {
                gate.has_lost_blocks.store(true, SeqCst);
                gate.has_news.store(true, SeqCst);
            }
        }
        may_go
    }

    /// Its value can no longer be read.
    pub(super) fn evict(&self) {
        let mut state = self.0.lock();
        let (_dropped_outside_the_lock, gates) =
            (std::mem::replace(&mut state.0, Value::Evicted), state.1.clone());
        drop(state);
        gates.iter().for_each(|gate| gate.wake());
    }
}

/// Keeps a slot from eviction, and has the gate woken when its request ends.
pub(super) struct Claim<T> {
    pub(super) slot: Arc<Slot<T>>,
    gate: Arc<Gate>,
    /// A failure counts only if the task has waited for it. An earlier one may be long over.
    pub(super) is_awaited: bool,
}

impl<T> Claim<T> {
    pub(super) fn new(slot: Arc<Slot<T>>, gate: &Arc<Gate>, is_awaited: bool) -> Self {
        slot.0.lock().1.push(gate.clone());
        Self { slot, gate: gate.clone(), is_awaited }
    }
}

impl<T> Drop for Claim<T> {
    fn drop(&mut self) {
        let gates = &mut self.slot.0.lock().1;
        if let Some(own) = gates.iter().position(|gate| Arc::ptr_eq(gate, &self.gate)) {
            gates.swap_remove(own);
        }
    }
}
