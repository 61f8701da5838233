//! Sends a partition to the remote folder in parts, as it grows.
//!
//! Parts are read back from the file, so one that failed can be sent again at any time. That lets
//! a task go on while the store is down, and its copy follow later.

mod cleanup;
mod lease;
mod origin;
mod put;
mod spans;
mod writing;

pub(super) use lease::Leases;

use super::format::{Cipher, Manifest, ObjectName, Part};
use super::hub::{Address, Remote};
use super::queue::Priority;
use crate::error::{Error, ErrorKind, Result, contain_panic, error};
use crate::layout::Label;
use crate::stats::Counter;
use crate::write::{MakeMirror, Mirror};
use crate::{Listener, Partition};
use cleanup::Cleanup;
use lease::Lease;
use origin::Origin;
use parking_lot::{Mutex, MutexGuard};
use put::{Object, Put};
use spans::{Piece, Spans};
use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::Thread;
use std::time::Duration;

/// The most requests that one upload has in the queue. They hold a sorted span.
const MAX_PUTS_UNDER_WAY: usize = 6;
/// The end of a file comes with the manifest: its footer, and for most files the whole directory.
const TAIL_BYTES: u64 = 16 << 10;
/// A put that has timed out may still land, and so the delete is repeated after this.
const LATEST_LANDING: Duration = Duration::from_secs(60);
/// Job recovery takes this object as proof that the copy is whole.
const SUMMARY: &str = "summary";

/// Where a new partition has its copy.
pub(crate) struct Destination {
    pub(crate) address: Address,
    /// Otherwise only a partition that does not fit the disk is sent.
    pub(crate) is_durable: bool,
    /// Called once a durable copy is whole, with no lock held.
    pub(crate) on_whole: Option<Listener>,
}

pub(crate) struct Upload {
    this: Weak<Self>,
    remote: Arc<Remote>,
    address: Arc<Address>,
    lease: Arc<Lease>,
    is_durable: bool,
    on_whole: Option<Listener>,
    subpartitions: u32,
    label: Option<Label>,
    cipher: Option<Cipher>,
    origin: Origin,
    state: Mutex<State>,
    /// These two follow the state, for the queue, which must not take its lock.
    has_ended: AtomicBool,
    lags: AtomicBool,
    waited_nanos: Counter,
    copied_bytes: Counter,
    requests: Counter,
}

enum Phase {
    Writing,
    /// The file is whole, and the task has yet to say whether a summary follows.
    Finished,
    /// This summary goes out when all else has.
    Completing(Option<Vec<u8>>),
    /// The task waits until the host has been told, so that it never seems to lack the copy.
    Whole {
        is_announced: bool,
    },
    /// The copy will never be whole, for this reason. What was written is deleted.
    Abandoned(Error),
}

struct State {
    phase: Phase,
    /// Whether anything is sent. Without durability, that starts when the disk is full.
    is_sending: bool,
    /// Why the file has gone.
    overflow: Option<Error>,
    /// The last bytes that were written after that. They are not sent yet.
    gathered: Vec<u8>,
    length: u64,
    spans: Spans,
    parts: Vec<Part>,
    unsent: VecDeque<Object>,
    /// The objects in the queue by their numbers, each with the time of its first attempt.
    under_way: BTreeMap<u64, Option<Duration>>,
    submitted: u64,
    attempts: u32,
    running_attempts: usize,
    has_had_refusal: bool,
    /// Whether the task has finished before its copy, so that the job may have ended first.
    is_late: bool,
    /// What this upload adds to the gauge of bytes without a copy.
    uncopied_bytes: u64,
    waiter: Option<Thread>,
}

impl State {
    fn backlog(&self) -> usize {
        self.unsent.len() + self.under_way.len()
    }

    fn check(&self) -> Result<()> {
        if let Phase::Abandoned(cause) = &self.phase { Err(cause.clone()) } else { Ok(()) }
    }
}

/// An attempt to write an object. No delete begins while one lives.
struct Writing<'a> {
    upload: &'a Upload,
    attempt: u32,
    is_refused: bool,
}

impl Drop for Writing<'_> {
    fn drop(&mut self) {
        let mut state = self.upload.state.lock();
        state.running_attempts -= 1;
        state.has_had_refusal |= self.is_refused;
        self.upload.clean_up_if_due(state);
    }
}

impl Upload {
    pub(crate) fn to(remote: Arc<Remote>, destination: Destination) -> MakeMirror {
        let Destination { address, is_durable, on_whole } = destination;
        Box::new(move |file, subpartitions, label| {
            let cipher = address.key.map(|key| Cipher::for_upload(&key, address.id)).transpose()?;
            let state = State {
                phase: Phase::Writing,
                is_sending: is_durable,
                overflow: None,
                gathered: Vec::new(),
                length: 0,
                spans: Spans::new(remote.counters.clone()),
                parts: Vec::new(),
                unsent: VecDeque::new(),
                under_way: BTreeMap::new(),
                submitted: 0,
                attempts: 0,
                running_attempts: 0,
                has_had_refusal: false,
                is_late: false,
                uncopied_bytes: 0,
                waiter: None,
            };
            Ok(Arc::new_cyclic(|this| Self {
                this: this.clone(),
                lease: remote.leases.of(&address.run),
                remote,
                address: Arc::new(address),
                is_durable,
                on_whole,
                subpartitions,
                label,
                cipher,
                origin: Origin::new(file),
                state: Mutex::new(state),
                has_ended: AtomicBool::new(false),
                lags: AtomicBool::new(false),
                waited_nanos: Counter::default(),
                copied_bytes: Counter::default(),
                requests: Counter::default(),
            }) as Arc<dyn Mirror>)
        })
    }

    pub(crate) fn of(partition: &Partition) -> Option<&Self> {
        (partition.mirror()? as &dyn Any).downcast_ref()
    }

    /// How long the task has waited for the store, the present wait included.
    pub(crate) fn waited_nanos(&self) -> u64 {
        self.waited_nanos.get()
    }

    /// What the store has taken so far.
    pub(crate) fn copied_bytes(&self) -> u64 {
        self.copied_bytes.get()
    }

    pub(crate) fn requests(&self) -> u64 {
        self.requests.get()
    }

    /// Queues the parts that have been cut. The last of a file's go into one object.
    fn add(&self, state: &mut State, mut pieces: Vec<Piece>, ends_the_file: bool) {
        let last = ends_the_file.then(|| {
            let empty = Part { bytes: state.length..state.length, sorted_from: None };
            let mut body = pieces.pop().unwrap_or(Piece { part: empty, sorting: None });
            let mut tail = body.clone();
            body.part.bytes.end -= body.part.len().min(TAIL_BYTES);
            tail.part.bytes.start = body.part.bytes.end;
            (body, tail)
        });
        for piece in pieces {
            state.parts.push(piece.part.clone());
            let path = self.address.path_of(piece.part.own_name());
            state.unsent.push_back(Object { path, prefix: Vec::new(), pieces: vec![piece] });
        }
        if let Some((body, tail)) = last {
            state.parts.extend([body.part.clone(), tail.part.clone()]);
            let manifest = Manifest {
                id: self.address.id,
                subpartitions: self.subpartitions,
                label: self.label.clone(),
                salt: self.cipher.as_ref().map(|cipher| cipher.salt),
                parts: std::mem::take(&mut state.parts),
            };
            let prefix = manifest.to_bytes(|bytes| Some(self.cipher.as_ref()?.sign(bytes)));
            let path = self.address.path_of(ObjectName::Last);
            state.unsent.push_back(Object { path, prefix, pieces: vec![tail, body] });
        }
    }

    /// Hands the queue what may go next, and notices when the copy is whole.
    fn pump(&self) {
        let Some(this) = self.this.upgrade() else { return };
        let mut state = self.state.lock();
        if state.backlog() == 0
            && let Phase::Completing(summary) = &mut state.phase
        {
            let Some(prefix) = summary.take() else { return self.become_whole(state) };
            let path = format!("{}/{SUMMARY}", self.address.folder);
            state.unsent.push_back(Object { path, prefix, pieces: Vec::new() });
        }
        let has_work = state.is_sending && !state.unsent.is_empty();
        drop(state);
        if !has_work || !self.lease.is_seen_by(&this) {
            return;
        }
        loop {
            let mut state = self.state.lock();
            let has_room = state.under_way.len() < MAX_PUTS_UNDER_WAY;
            let Some(object) = has_room.then(|| state.unsent.pop_front()).flatten() else { return };
            state.submitted += 1;
            let number = state.submitted;
            state.under_way.insert(number, None);
            drop(state);
            self.remote.queue.submit(Put { upload: this.clone(), number, object });
        }
    }

    fn become_whole(&self, mut state: MutexGuard<'_, State>) {
        state.phase = Phase::Whole { is_announced: false };
        self.set_lag(&mut state, false);
        drop(state);
        self.origin.file.make_expendable();
        if let Some(listener) = self.on_whole.as_ref().filter(|_| self.is_durable) {
            contain_panic("the listener of a copy", || listener());
        }
        let mut state = self.state.lock();
        if let Phase::Whole { is_announced } = &mut state.phase {
            *is_announced = true;
        }
        state.waiter.take().inspect(Thread::unpark);
    }

    /// An upload lags while its task goes on without it.
    fn set_lag(&self, state: &mut State, lags: bool) {
        let gauge = &self.remote.counters.uncopied_bytes;
        let bytes = if lags && self.is_durable { state.length } else { 0 };
        gauge.add(bytes);
        gauge.subtract(std::mem::replace(&mut state.uncopied_bytes, bytes));
        self.lags.store(lags, Relaxed);
    }

    fn priority(&self) -> Option<Priority> {
        let priority =
            if self.lags.load(Relaxed) { Priority::Background } else { Priority::Awaited };
        (!self.has_ended.load(Relaxed)).then_some(priority)
    }

    fn check(&self) -> Result<()> {
        self.state.lock().check()
    }

    fn begin_put(&self, number: u64) -> Option<Writing<'_>> {
        let mut state = self.state.lock();
        state.check().ok()?;
        state.under_way.get_mut(&number)?.get_or_insert(self.remote.clock.now());
        state.attempts = state.attempts.checked_add(1).expect("a number for each attempt");
        state.running_attempts += 1;
        Some(Writing { upload: self, attempt: state.attempts, is_refused: false })
    }

    fn end_put(&self, number: u64) {
        let mut state = self.state.lock();
        state.under_way.remove(&number);
        if matches!(state.phase, Phase::Writing) && state.backlog() <= MAX_PUTS_UNDER_WAY {
            self.set_lag(&mut state, false);
        }
        let waiter = state.waiter.clone();
        drop(state);
        self.pump();
        waiter.inspect(Thread::unpark);
    }

    fn fail(&self, cause: Error) {
        // The task reports it, unless that has finished. A release is no failure.
        if self.state.lock().is_late && cause.kind() != ErrorKind::Released {
            log::warn!("{} will never be whole: {cause}", self.address);
        }
        self.abandon(error!(cause.kind(), "cannot write {}: {cause}", self.address));
    }

    /// Ends the upload, and has even a whole copy deleted. This waits for nothing.
    pub(crate) fn abandon(&self, cause: Error) {
        let mut state = self.state.lock();
        if state.check().is_err() {
            return;
        }
        state.phase = Phase::Abandoned(cause);
        self.has_ended.store(true, Relaxed);
        self.set_lag(&mut state, false);
        state.unsent.clear();
        state.under_way.clear();
        state.waiter.take().inspect(Thread::unpark);
        self.clean_up_if_due(state);
    }

    /// An interrupted put may still land, so running ones are left to end first.
    fn clean_up_if_due(&self, state: MutexGuard<'_, State>) {
        let is_due = state.check().is_err() && state.running_attempts == 0 && state.attempts > 0;
        if is_due {
            self.clean_up(state, false);
        }
    }

    fn clean_up(&self, state: MutexGuard<'_, State>, is_kept_while_the_run_lives: bool) {
        let has_doubts = state.has_had_refusal;
        drop(state);
        let cleanup = || Cleanup { address: self.address.clone(), is_kept_while_the_run_lives };
        self.remote.queue.submit(cleanup());
        if has_doubts {
            self.remote.queue.submit_after(Some(LATEST_LANDING), cleanup());
        }
    }
}
