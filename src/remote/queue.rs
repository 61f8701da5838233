//! The one queue of a TaskManager's requests. It orders them, repeats them, and gives them up.
//!
//! Those who fill it bound its length: an upload has a few requests here, and a gate a window.

mod request;
mod throttle;

pub(super) use request::{Attempt, Fault, Lane, Priority, Request};

use super::hub::{Counters, RemoteOptions, Timeouts};
use super::objects::{Clock, ObjectStore};
use crate::error::{Error, ErrorKind, contain_panic, error};
use crate::stats::Counter;
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;
use throttle::{Throttle, backoff};

const LANES: [Lane; 4] = [Lane::Read, Lane::Write, Lane::Delete, Lane::Disk];
const MAX_DELETES: usize = 8;
const MAX_DISK_READS: usize = 4;
const MAX_SUSPECT_ATTEMPTS: u32 = 4;

pub(super) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
    timeouts: Timeouts,
    clock: Arc<dyn Clock>,
    counters: Arc<Counters>,
}

struct State {
    /// By their numbers, which count up.
    entries: BTreeMap<u64, Entry>,
    /// These two are by lane.
    ready: [BTreeSet<(Priority, u64)>; LANES.len()],
    throttles: [Throttle; LANES.len()],
    threads: usize,
    submitted: u64,
    rng: fastrand::Rng,
    has_reported_outage: bool,
    is_closed: bool,
}

struct Entry {
    request: Arc<dyn Request>,
    lane: Lane,
    phase: Phase,
    submitted_at: Duration,
    /// When its first attempt began, or its last bytes came.
    silent_since: Option<Duration>,
    /// How far the running attempt has come, and the furthest that any has.
    received: Option<Arc<Counter>>,
    most_received_bytes: u64,
    failures: u32,
    suspect_attempts: u32,
    cause: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Ready(Priority),
    Running,
    PausedUntil(Duration),
}

/// The right to make one attempt.
pub(super) struct Ticket {
    number: u64,
    request: Arc<dyn Request>,
    started: Duration,
    received_bytes: Arc<Counter>,
}

#[cfg(test)]
impl Ticket {
    pub(super) fn lane(&self) -> Lane {
        self.request.lane()
    }
}

/// Since when a lane has waited for the store in vain, and the store's last refusal.
#[derive(Clone)]
pub(super) struct Stall {
    pub(super) since: Duration,
    pub(super) cause: Option<String>,
}

impl Stall {
    pub(super) fn describe(&self, now: Duration) -> String {
        let seconds = now.saturating_sub(self.since).as_secs_f64();
        match &self.cause {
            Some(cause) => format!("the store has failed for {seconds:.1} s, last with: {cause}"),
            None => format!("the store has not answered for {seconds:.1} s"),
        }
    }
}

impl Queue {
    pub(super) fn new(
        &RemoteOptions { threads, max_puts, .. }: &RemoteOptions,
        timeouts: Timeouts,
        clock: Arc<dyn Clock>,
        counters: Arc<Counters>,
        seed: u64,
    ) -> Self {
        let state = State {
            entries: BTreeMap::new(),
            ready: Default::default(),
            throttles: [threads, max_puts, MAX_DELETES, MAX_DISK_READS]
                .map(|most| Throttle::new(most, timeouts.outage)),
            threads,
            submitted: 0,
            rng: fastrand::Rng::with_seed(seed),
            has_reported_outage: false,
            is_closed: false,
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), timeouts, clock, counters }
    }

    /// The caller holds no lock, since the request may fail at once.
    pub(super) fn submit(&self, request: impl Request + 'static) {
        self.submit_after(None, request);
    }

    pub(super) fn submit_after(&self, delay: Option<Duration>, request: impl Request + 'static) {
        let Some(priority) = request.priority() else { return };
        let (lane, mut state) = (request.lane(), self.state.lock());
        if state.is_closed {
            drop(state);
            return request.fail(stopping());
        }
        state.submitted += 1;
        let (number, now) = (state.submitted, self.clock.now());
        let entry = Entry {
            request: Arc::new(request),
            lane,
            phase: delay.map_or(Phase::Ready(priority), |delay| Phase::PausedUntil(now + delay)),
            submitted_at: now,
            silent_since: None,
            received: None,
            most_received_bytes: 0,
            failures: 0,
            suspect_attempts: 0,
            cause: None,
        };
        state.entries.insert(number, entry);
        state.ready[lane as usize].extend(delay.is_none().then_some((priority, number)));
        drop(state);
        self.changed.notify_one();
    }

    /// `None` once the queue is closed.
    pub(super) fn wait_for_next(&self) -> Option<Ticket> {
        let mut state = self.state.lock();
        while !state.is_closed {
            if let Some(ticket) = state.take(self.clock.now()) {
                // More may be ready, and each thread wakes the next.
                self.changed.notify_one();
                return Some(ticket);
            }
            self.changed.wait(&mut state);
        }
        None
    }

    #[cfg(any(test, fuzzing))]
    pub(super) fn next(&self) -> Option<Ticket> {
        self.state.lock().take(self.clock.now())
    }

    pub(super) fn attempt(&self, ticket: &Ticket, store: &dyn ObjectStore) -> Result<(), Fault> {
        let Ticket { request, received_bytes, .. } = ticket;
        request.priority().ok_or(Fault::Dropped)?;
        let task_requests = request.task_requests();
        let attempt = Attempt { store, counters: &self.counters, task_requests, received_bytes };
        catch_unwind(AssertUnwindSafe(|| request.run(&attempt)))
            .unwrap_or_else(|payload| Err(Fault::Final(Error::from_panic(&*payload))))
    }

    pub(super) fn end(&self, ticket: Ticket, outcome: Result<(), Fault>) {
        let (now, mut guard) = (self.clock.now(), self.state.lock());
        let State { entries, throttles, rng, .. } = &mut *guard;
        let throttle = &mut throttles[ticket.request.lane() as usize];
        throttle.stop(ticket.number);
        match &outcome {
            Err(Fault::Store(cause)) => throttle.note_refusal(cause, ticket.started, now, rng),
            Err(Fault::Dropped) => {}
            _ => throttle.note_answer(now),
        }
        // One that was given up while it ran is no longer there.
        let Some(mut entry) = entries.remove(&ticket.number) else { return };
        entry.suspect_attempts += u32::from(matches!(outcome, Err(Fault::Suspect(_))));
        match outcome {
            Ok(()) | Err(Fault::Dropped) => return,
            Err(Fault::NotYet) => {}
            Err(Fault::Store(cause)) => {
                self.counters.retries.add(1);
                entry.cause = Some(cause);
            }
            Err(Fault::Suspect(_)) if entry.suspect_attempts < MAX_SUSPECT_ATTEMPTS => {
                self.counters.retries.add(1);
            }
            Err(Fault::Suspect(cause) | Fault::Final(cause)) => {
                drop(guard);
                return contain_panic("a request's owner", || ticket.request.fail(cause));
            }
        }
        (entry.failures, entry.received) = (entry.failures.saturating_add(1), None);
        entry.phase = Phase::PausedUntil(now + backoff(entry.failures, rng));
        entries.insert(ticket.number, entry);
    }

    /// Ends pauses, drops what nobody wants, and gives up what has waited too long.
    pub(super) fn tick(&self) {
        let (now, mut state) = (self.clock.now(), self.state.lock());
        let removed = state.review(now, &self.timeouts);
        let writes = &state.throttles[Lane::Write as usize];
        let outage = writes.is_down(now).then(|| stall_of(writes)).flatten();
        let is_back = state.has_reported_outage && writes.answered_at + self.timeouts.outage > now;
        let is_news = outage.is_some() != state.has_reported_outage;
        state.has_reported_outage = outage.is_some();
        let has_work = state.ready.iter().any(|lane| !lane.is_empty());
        drop(state);
        if has_work {
            self.changed.notify_one();
        }
        match outage {
            Some(stall) if is_news => log::warn!(
                "the remote folder takes no copies: {}. Tasks go on with their local files, and \
                 the copies follow when the store is back",
                stall.describe(now)
            ),
            None if is_news && is_back => log::info!("the remote folder takes copies again"),
            _ => {}
        }
        for (request, stall) in removed {
            if let Some(stall) = stall {
                request.fail(Error::new(ErrorKind::Io, stall.describe(now)));
            }
        }
    }

    pub(super) fn stall(&self, lane: Lane) -> Option<Stall> {
        stall_of(&self.state.lock().throttles[lane as usize])
    }

    pub(super) fn is_down(&self, lane: Lane) -> bool {
        self.state.lock().throttles[lane as usize].is_down(self.clock.now())
    }

    /// Whether a request of this lane is running, or could begin now.
    pub(super) fn is_running(&self, lane: Lane) -> bool {
        let state = self.state.lock();
        state.throttles[lane as usize].running() > 0 || !state.ready[lane as usize].is_empty()
    }

    #[cfg(test)]
    pub(super) fn len(&self) -> usize {
        self.state.lock().entries.len()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        (state.is_closed, state.ready) = (true, Default::default());
        let entries = std::mem::take(&mut state.entries);
        drop(state);
        self.changed.notify_all();
        entries.into_values().for_each(|entry| entry.request.fail(stopping()));
    }
}

fn stall_of(throttle: &Throttle) -> Option<Stall> {
    throttle.stalled_since.map(|since| Stall { since, cause: throttle.cause.clone() })
}

fn stopping() -> Error {
    error!(ErrorKind::Released, "the TaskManager is stopping")
}

impl State {
    /// Requests that hang hold their threads. So one is left for the disk, and one more for writes,
    /// which then learn for themselves whether the store is down.
    fn has_thread_for(&self, lane: Lane) -> bool {
        let [reads, writes, deletes, _] = self.throttles.each_ref().map(Throttle::running);
        match lane {
            Lane::Disk => true,
            Lane::Write => reads + deletes + writes + 1 < self.threads,
            Lane::Read | Lane::Delete => reads + deletes + writes.max(1) + 1 < self.threads,
        }
    }

    fn take(&mut self, now: Duration) -> Option<Ticket> {
        let first_of = |lane: Lane| {
            let first = self.ready[lane as usize].first()?;
            let may_start = self.throttles[lane as usize].admits(now) && self.has_thread_for(lane);
            may_start.then_some((*first, lane as usize))
        };
        let ((_, number), lane) = LANES.into_iter().filter_map(first_of).min()?;
        self.ready[lane].pop_first();
        self.throttles[lane].start(number, now);
        let entry = self.entries.get_mut(&number).expect("what is ready has an entry");
        let received_bytes = Arc::<Counter>::default();
        (entry.phase, entry.received) = (Phase::Running, Some(received_bytes.clone()));
        entry.silent_since.get_or_insert(now);
        Some(Ticket { number, request: entry.request.clone(), started: now, received_bytes })
    }

    /// Returns what it has removed, each with the reason if that is not lack of interest.
    fn review(
        &mut self,
        now: Duration,
        timeouts: &Timeouts,
    ) -> Vec<(Arc<dyn Request>, Option<Stall>)> {
        let Self { entries, ready, throttles, .. } = self;
        // Where the store is known to be down, a rerun is quicker than waiting for it.
        let is_down = throttles[Lane::Write as usize].is_down(now);
        let timeouts =
            if is_down { Timeouts { read: timeouts.outage, ..*timeouts } } else { *timeouts };
        let (mut removed, mut has_requests) = (Vec::new(), [false; LANES.len()]);
        entries.retain(|&number, entry| {
            let (ready, throttle) =
                (&mut ready[entry.lane as usize], &mut throttles[entry.lane as usize]);
            let received_bytes = entry.received.as_ref().map_or(0, |bytes| bytes.get());
            if received_bytes > entry.most_received_bytes {
                (entry.silent_since, entry.most_received_bytes) = (Some(now), received_bytes);
                throttle.note_bytes(now);
            }
            // One that has not had its turn waits for as long as others are served.
            let since = entry.silent_since.unwrap_or(entry.submitted_at.max(throttle.answered_at));
            let patience = entry.request.patience(&timeouts);
            let is_overdue = patience.is_some_and(|patience| now >= since.saturating_add(patience));
            let priority = entry.request.priority().filter(|_| !is_overdue);
            let phase = match (entry.phase, priority) {
                (Phase::Running, _) if !is_overdue => Some(Phase::Running),
                (Phase::PausedUntil(end), Some(_)) if now < end => Some(entry.phase),
                (_, priority) => priority.map(Phase::Ready),
            };
            if phase != Some(entry.phase) {
                if let Phase::Ready(old) = entry.phase {
                    ready.remove(&(old, number));
                }
                ready.extend(priority.map(|priority| (priority, number)));
            }
            let Some(phase) = phase else {
                let cause = entry.cause.take().or_else(|| throttle.cause.clone());
                removed.push((entry.request.clone(), is_overdue.then_some(Stall { since, cause })));
                return false;
            };
            (entry.phase, has_requests[entry.lane as usize]) = (phase, true);
            true
        });
        throttles.iter_mut().zip(has_requests).for_each(|(lane, has)| lane.note_load(has, now));
        removed
    }
}
