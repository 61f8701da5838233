//! The release state machine. It knows nothing of files, JNI or Flink.
//!
//! Every decision is taken under one lock, so of two racing releases exactly one wins. What follows
//! from a decision, callbacks above all, is handed to the caller to do with no lock held.

use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::limits::MAX_OPEN_VIEWS;
use crate::sync::Mutex;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// What a partition does as its subpartitions are consumed.
///
/// A subpartition is consumed when its last open view closes, and some view has read it to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReleasePolicy {
    /// Nothing: the data stays until [`Partition::release`](crate::Partition::release).
    #[default]
    Scheduler,
    /// When all are consumed, it releases itself and calls back.
    Consumed,
    /// As `Consumed`, and each consumed subpartition's disk blocks go back at once. Where the file
    /// system cannot punch holes, this is `Consumed`.
    Incremental,
}

/// Where a partition is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum PartitionState {
    /// Its writer has not finished.
    Writing = 0,
    /// All of it can be read.
    Finished = 1,
    /// Some subpartitions were consumed and freed. The others can be read.
    PartlyFreed = 2,
    /// Its policy released it.
    Consumed = 3,
    /// A release call, a failed writer or the store's close released it.
    Released = 4,
}

/// Tells a view's owner to read again: data has come from the disk, or the partition is released.
///
/// It runs on an I/O thread or on the releasing one, with no lock held, and should return quickly.
/// A call that is under way may outlast the view.
pub type Listener = Arc<dyn Fn() + Send + Sync>;
pub(super) type ConsumedCallback = Box<dyn FnOnce() + Send>;

pub(super) struct Lifecycle {
    id: u64,
    subpartitions: u32,
    policy: ReleasePolicy,
    state: Mutex<State>,
}

struct State {
    phase: Phase,
    views: HashMap<u64, OpenView>,
    next_view: u64,
    /// One for each subpartition. Empty under the `Scheduler` policy, which needs none.
    tallies: Vec<Tally>,
    consumed: u32,
    on_consumed: Option<ConsumedCallback>,
}

enum Phase {
    Writing,
    Finished,
    Consumed,
    Released(Error),
}

pub(super) struct OpenView {
    range: Range<u32>,
    reached_end: bool,
    pub(super) listener: Option<Listener>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    open_views: u32,
    read_to_end: bool,
    consumed: bool,
}

/// The duty of whoever won the release. There is at most one for each partition.
#[must_use]
pub(super) struct Release {
    pub(super) views: HashMap<u64, OpenView>,
    pub(super) by_consumption: bool,
    /// To be called if the release is by consumption, and else dropped.
    pub(super) on_consumed: Option<ConsumedCallback>,
}

/// What follows from closing a view that was still open.
#[must_use]
pub(super) struct Closed {
    /// Holds the listener, which must be dropped with no lock held.
    pub(super) _view: OpenView,
    /// Subpartitions that no view can open any more, and whose blocks can go.
    pub(super) freed: Vec<Range<u32>>,
    pub(super) release: Option<Release>,
}

impl Lifecycle {
    pub(super) fn new(
        id: u64,
        subpartitions: u32,
        policy: ReleasePolicy,
        on_consumed: Option<ConsumedCallback>,
    ) -> Self {
        let tallies = if policy == ReleasePolicy::Scheduler { 0 } else { subpartitions };
        let state = State {
            phase: Phase::Writing,
            views: HashMap::new(),
            next_view: 0,
            tallies: vec![Tally::default(); tallies as usize],
            consumed: 0,
            on_consumed,
        };
        Self { id, subpartitions, policy, state: Mutex::new(state) }
    }

    pub(super) fn state(&self) -> PartitionState {
        let state = self.state.lock();
        match state.phase {
            Phase::Writing => PartitionState::Writing,
            Phase::Finished if self.frees_early() && state.consumed > 0 => {
                PartitionState::PartlyFreed
            }
            Phase::Finished => PartitionState::Finished,
            Phase::Consumed => PartitionState::Consumed,
            Phase::Released(_) => PartitionState::Released,
        }
    }

    pub(super) fn frees_early(&self) -> bool {
        self.policy == ReleasePolicy::Incremental
    }

    /// Fails with the cause once the partition is released.
    pub(super) fn check(&self) -> Result<()> {
        self.check_live(&self.state.lock())
    }

    fn check_live(&self, state: &State) -> Result<()> {
        match &state.phase {
            Phase::Writing | Phase::Finished => Ok(()),
            Phase::Consumed => Err(error!(
                ErrorKind::NotFound,
                "partition {:016x} was released when all of it had been read", self.id
            )),
            Phase::Released(cause) => Err(cause.clone()),
        }
    }

    pub(super) fn finish(&self) -> Result<()> {
        let mut state = self.state.lock();
        self.check_live(&state)?;
        state.phase = Phase::Finished;
        Ok(())
    }

    pub(super) fn open_view(&self, range: Range<u32>, listener: &Option<Listener>) -> Result<u64> {
        ensure!(
            range.start < range.end && range.end <= self.subpartitions,
            InvalidArgument,
            "subpartitions {range:?} are not a non-empty part of 0..{}",
            self.subpartitions
        );
        let state = &mut *self.state.lock();
        self.check_live(state)?;
        ensure!(
            matches!(state.phase, Phase::Finished),
            InvalidState,
            "partition {:016x} cannot be read before its writer has finished",
            self.id
        );
        ensure!(
            state.views.len() < MAX_OPEN_VIEWS,
            LimitExceeded,
            "a partition has at most {MAX_OPEN_VIEWS} open views"
        );
        let tallies = tallies_of(&mut state.tallies, &range);
        ensure!(
            !(self.frees_early() && tallies.iter().any(|tally| tally.consumed)),
            NotFound,
            "some of subpartitions {range:?} of partition {:016x} were freed when they had been read",
            self.id
        );
        tallies.iter_mut().for_each(|tally| tally.open_views += 1);
        let view = state.next_view;
        state.next_view += 1;
        state
            .views
            .insert(view, OpenView { range, reached_end: false, listener: listener.clone() });
        Ok(view)
    }

    /// The only way for a view to report the end of its data, which a released one must never do.
    pub(super) fn reach_end(&self, view: u64) -> Result<()> {
        let mut state = self.state.lock();
        self.check_live(&state)?;
        state.views.entry(view).and_modify(|view| view.reached_end = true);
        Ok(())
    }

    /// `None` if a release has taken the view already.
    pub(super) fn close_view(&self, view: u64) -> Option<Closed> {
        let state = &mut *self.state.lock();
        let view = state.views.remove(&view)?;
        let mut freed: Vec<Range<u32>> = Vec::new();
        for (tally, index) in
            tallies_of(&mut state.tallies, &view.range).iter_mut().zip(view.range.clone())
        {
            tally.open_views -= 1;
            tally.read_to_end |= view.reached_end;
            if tally.open_views == 0 && tally.read_to_end && !tally.consumed {
                tally.consumed = true;
                state.consumed += 1;
                match freed.last_mut() {
                    Some(run) if run.end == index => run.end += 1,
                    _ => freed.push(index..index + 1),
                }
            }
        }
        // A view that has opened a consumed subpartition again keeps the partition whole.
        let all_consumed = state.consumed == self.subpartitions && state.views.is_empty();
        if all_consumed || !self.frees_early() {
            freed.clear();
        }
        let release = all_consumed.then(|| state.end(Phase::Consumed));
        Some(Closed { _view: view, freed, release })
    }

    /// The scheduler's release. `None` if either kind of release came first.
    pub(super) fn release(&self, cause: &str) -> Option<Release> {
        let mut state = self.state.lock();
        matches!(state.phase, Phase::Writing | Phase::Finished).then(|| {
            let cause =
                error!(ErrorKind::Released, "partition {:016x} was released: {cause}", self.id);
            state.end(Phase::Released(cause))
        })
    }
}

impl State {
    fn end(&mut self, phase: Phase) -> Release {
        self.phase = phase;
        self.tallies = Vec::new();
        Release {
            views: std::mem::take(&mut self.views),
            by_consumption: matches!(self.phase, Phase::Consumed),
            on_consumed: self.on_consumed.take(),
        }
    }
}

fn tallies_of<'a>(tallies: &'a mut [Tally], range: &Range<u32>) -> &'a mut [Tally] {
    tallies.get_mut(range.start as usize..range.end as usize).unwrap_or_default()
}
